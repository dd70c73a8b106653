/* The Python functions behind machine/simulator.py's Runnable: instructions that are decoded once,
 * and then simulated under many settings. */
#include "sim/links.h"
#include "sim/memo.h"
#include "sim/observe/bottlenecks.h"
#include "sim/observe/statistics.h"
#include "tuples.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

static const char HANDLE_NAME[] = "llvmplug.code";
/* An analysis makes about this many what-if runs, and some of them change nothing. */
enum { REMEMBERED_RUNS = 16 };

typedef struct {
  const Model *model;
  Memo steady_states;
  size_t count;
  Placed items[];
} Held;

static void close_code(PyObject *handle) {
  Held *held = PyCapsule_GetPointer(handle, HANDLE_NAME);
  free(held->steady_states.slots);
  free(held);
  Py_XDECREF((PyObject *)PyCapsule_GetContext(handle));
}

/* Both Instruction and Outline have the address second and the code third, and end with the mode
 * and the latency. */
static bool place(const Model *model, PyObject *instruction, Placed *placed) {
  Py_ssize_t last = PyTuple_Size(instruction) - 1;
  PyObject *mode = field(instruction, last - 1), *latency = field(instruction, last);
  Table code = table_of(field(instruction, 2));
  placed->address = PyLong_AsUnsignedLongLongMask(field(instruction, 1));
  placed->mode = mode == Py_None ? 0 : (CodeMode)number_field(mode, 0);
  placed->given = mode == Py_None ? GIVEN_NOT : (uint8_t)number_field(mode, 1);
  placed->latency = latency == Py_None ? 0 : (int32_t)PyLong_AsLong(latency) + 1;
  if (!PyErr_Occurred() &&
      !decode_statement(model->decoder, code.bytes, code.size, &placed->instruction))
    PyErr_SetString(PyExc_ValueError, "an instruction does not decode");
  return !PyErr_Occurred();
}

static PyObject *open_code(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *model_handle, *instructions;
  if (!PyArg_ParseTuple(arguments, "OO!", &model_handle, &PyTuple_Type, &instructions))
    return NULL;
  const Model *model = model_of(model_handle);
  size_t count = (size_t)PyTuple_Size(instructions);
  if (!model || !count)
    return model ? PyErr_Format(PyExc_ValueError, "nothing to simulate") : NULL;
  Held *held = malloc(sizeof *held + count * sizeof *held->items);
  if (!held)
    return PyErr_NoMemory();
  held->model = model;
  held->count = count;
  bool done = memo_open(&held->steady_states, REMEMBERED_RUNS);
  for (size_t i = 0; done && i < count; i++)
    done = place(model, field(instructions, (Py_ssize_t)i), &held->items[i]);
  PyObject *handle = done ? PyCapsule_New(held, HANDLE_NAME, close_code) : NULL;
  if (handle) {
    PyCapsule_SetContext(handle, Py_NewRef(model_handle));
  } else {
    free(held->steady_states.slots);
    free(held);
  }
  return or_no_memory(handle);
}

/* The last instruction whose requirement has a flag in `lacking`, and that requirement. */
static PyObject *last_lacking(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *handle, *lacking;
  if (!PyArg_ParseTuple(arguments, "OS", &handle, &lacking))
    return NULL;
  const Held *held = PyCapsule_GetPointer(handle, HANDLE_NAME);
  Table flags = table_of(lacking);
  for (size_t i = held ? held->count : 0; i--;) {
    unsigned requirement = decode_requirement(held->model->decoder, &held->items[i].instruction);
    if (requirement < flags.size && flags.bytes[requirement])
      return Py_BuildValue("nI", (Py_ssize_t)i, requirement);
  }
  return held ? Py_NewRef(Py_None) : NULL;
}

static bool parse_settings(PyObject *row, size_t count, Settings *settings) {
  long long iterations;
  unsigned long long free_ports;
  int loop, no_alias, plain;
  PyObject *broken;
  *settings = (Settings){0};
  if (!PyArg_ParseTuple(
          row, "LpiiiipiiiipiKS", &iterations, &loop, &settings->dispatch_width,
          &settings->load_queue, &settings->store_queue, &settings->register_file_size, &no_alias,
          &settings->call_latency, &settings->load_latency, &settings->micro_op_queue,
          &settings->decoder_throughput, &plain, &settings->lifted, &free_ports, &broken))
    return false;
  settings->iterations = larger(1, iterations);
  settings->loop = loop;
  settings->plain = plain;
  settings->no_alias = no_alias;
  settings->free_ports = free_ports;
  settings->broken = table_of(broken).size == count ? table_of(broken).bytes : NULL;
  return true;
}

/* For each instruction, bytes that hold its Note and then the usage of each of its steps. */
static PyObject *timing_keys(const Program *program) {
  PyObject *keys = PyList_New(0);
  const StepDetail *detail = detail_of(program, steady_steps(program));
  const StepDetail *end = detail + program->steps_per_iteration;
  for (size_t i = 0; keys && i < program->notes.count; i++) {
    struct {
      Note note;
      uint16_t usages[UINT8_MAX + 2];
    } key;
    key.note = program->notes.items[i];
    size_t count = 0;
    for (; detail < end && detail->instruction == i; detail++)
      key.usages[count++] = detail->usage;
    size_t size = sizeof key.note + count * sizeof *key.usages;
    if (!append_new(keys, PyBytes_FromStringAndSize((const char *)&key, (Py_ssize_t)size)))
      Py_CLEAR(keys);
  }
  return keys;
}

typedef struct {
  Links links;
  PyObject *type, *registers;
} Linking;

static PyObject *dependency(const void *context, size_t i) {
  const Linking *linking = context;
  const Link *link = &linking->links.items[i];
  PyObject *name =
      link->reg == THROUGH_MEMORY ? Py_None : PyList_GetItem(linking->registers, link->reg);
  return TUPLE(linking->type, PyLong_FromLongLong(link->producer),
               PyLong_FromLongLong(link->consumer), PyLong_FromLongLong(link->distance),
               PyLong_FromLongLong(link->latency), Py_XNewRef(name),
               PyBool_FromLong(link->from_update), PyBool_FromLong(link->to_update));
}

/* `naming` is the class of a dependency, and the list of the registers' names. */
static PyObject *dependencies(const Program *program, PyObject *naming) {
  Linking linking = {.type = field(naming, 0), .registers = field(naming, 1)};
  PyObject *made = !PyErr_Occurred() && list_links(program, &linking.links)
                       ? tuple_of(linking.links.count, dependency, &linking)
                       : NULL;
  free(linking.links.items);
  return or_no_memory(made);
}

/* The cycles that an observer counted, by instruction and then by port. */
typedef struct {
  const int64_t *cycles;
  size_t rows, ports;
  double iterations;
  PyObject *zero; /* most cells share it */
} Pressure;

static PyObject *pressure_cell(const void *context, size_t port) {
  const Pressure *row = context;
  return row->cycles[port] ? PyFloat_FromDouble((double)row->cycles[port] / row->iterations)
                           : Py_XNewRef(row->zero);
}

static PyObject *pressure_row(const void *context, size_t i) {
  Pressure row = *(const Pressure *)context;
  row.cycles += i * row.ports;
  return tuple_of(row.ports, pressure_cell, &row);
}

static PyObject *port_load(const void *context, size_t port) {
  const Pressure *pressure = context;
  double load = 0;
  for (size_t i = 0; i < pressure->rows; i++)
    load += (double)pressure->cycles[i * pressure->ports + port] / pressure->iterations;
  return PyFloat_FromDouble(load);
}

/* The rows, and the sum of each column. */
static PyObject *pressure_of(const Held *held, const Observer *observer, int64_t iterations) {
  Pressure pressure = {observer->pressure.items, held->count, held->model->core->port_count,
                       (double)iterations, PyFloat_FromDouble(0)};
  PyObject *made = TUPLE(NULL, tuple_of(pressure.rows, pressure_row, &pressure),
                         tuple_of(pressure.ports, port_load, &pressure));
  Py_XDECREF(pressure.zero);
  return made;
}

typedef enum {
  WANT_TOTAL = 1,
  WANT_STEADY = 2,
  WANT_TIMINGS = 4,
  WANT_DEPENDENCIES = 8,
  WANT_PRESSURE = 16,
  WANT_EVERY_CYCLE = 32,
  WANT_STATISTICS = 64,
  WANT_BOTTLENECKS = 128
} Want;
SHARED_FLAGS(Want, WANT_);

static Status run(Held *held, Simulator *simulator, const Settings *settings, int wanted,
                  Observer *observer, Interrupt interrupt, Outcome *outcome) {
  if (!(wanted & WANT_STEADY))
    return wanted & WANT_TOTAL ? simulator_time(simulator, settings, observer, interrupt, outcome)
                               : DONE;
  Fingerprint key = fingerprint_of(&simulator->program);
  if (!(wanted & WANT_TOTAL) && memo_find(&held->steady_states, key, outcome))
    return DONE;
  Status status = wanted & WANT_TOTAL
                      ? simulator_run(simulator, settings, observer, interrupt, outcome)
                      : simulator_settle(simulator, interrupt, outcome);
  if (status == DONE)
    memo_add(&held->steady_states, key, *outcome);
  return status;
}

static PyObject *nothing(void) { return PyTuple_New(0); }

static bool open_counts(Observer *observer, const Program *program, int wanted) {
  return (!(wanted & WANT_STATISTICS) || (observer->statistics = statistics_new())) &&
         (!(wanted & WANT_BOTTLENECKS) || (observer->bottlenecks = bottlenecks_new(program)));
}

#define WHOLE(object) (const char *)&(object), (Py_ssize_t)sizeof(object)

static PyObject *statistics_of(Statistics *found, int64_t cycles) {
  if (!found)
    return nothing();
  if (!statistics_close(found, cycles))
    return PyErr_NoMemory();
  return Py_BuildValue("y#y#y#y#y#y#", WHOLE(found->stalls), ARRAY(found->dispatched.cycles),
                       ARRAY(found->issued.cycles), ARRAY(found->retired.cycles),
                       WHOLE(found->buffers), WHOLE(found->files));
}

static PyObject *bottlenecks_of(const Bottlenecks *found) {
  if (!found)
    return nothing();
  if (found->lacks_memory)
    return PyErr_NoMemory();
  return Py_BuildValue("y#y#y#", WHOLE(found->cycles), WHOLE(found->cycles_by_resource),
                       ARRAY(found->links));
}

/* glibc keeps up to 64 MiB of freed memory for later, which Python's objects cannot use. A run
 * takes about 1 KiB for each instruction. */
static void return_memory(size_t instructions) {
#ifdef __GLIBC__
  if (instructions > 4096)
    malloc_trim(0);
#endif
  (void)instructions;
}

static PyObject *simulate(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *handle, *settings_row, *naming;
  int wanted;
  Py_ssize_t timeline_iterations;
  if (!PyArg_ParseTuple(arguments, "OO!inO", &handle, &PyTuple_Type, &settings_row, &wanted,
                        &timeline_iterations, &naming))
    return NULL;
  Held *held = PyCapsule_GetPointer(handle, HANDLE_NAME);
  Settings settings;
  if (!held || !parse_settings(settings_row, held->count, &settings))
    return NULL;

  Simulator simulator = {0};
  const Program *program = &simulator.program;
  Observer observer = {.every_cycle =
                           wanted & (WANT_EVERY_CYCLE | WANT_STATISTICS | WANT_BOTTLENECKS)};
  bool observed = wanted & WANT_PRESSURE || timeline_iterations || observer.every_cycle;
  Outcome outcome = {0};
  PyThreadState *thread = PyEval_SaveThread();
  Status status =
      simulator_compile(&simulator, held->model, (Code){held->items, held->count}, &settings);
  observer.timeline_steps =
      smaller(timeline_iterations, settings.iterations) * (int64_t)program->steps_per_iteration;
  if (status == DONE && !open_counts(&observer, program, wanted))
    status = OUT_OF_MEMORY;
  if (status == DONE)
    status = run(held, &simulator, &settings, wanted, observed ? &observer : NULL,
                 (Interrupt){signal_raised, &thread}, &outcome);
  PyEval_RestoreThread(thread);

  PyObject *result =
      status != DONE
          ? run_failed(status, program)
          : Py_BuildValue(
                "LdNNNy#NN", (long long)outcome.total_cycles, outcome.cycles_per_iteration,
                wanted & WANT_TIMINGS ? timing_keys(program) : nothing(),
                wanted & WANT_DEPENDENCIES ? dependencies(program, naming) : nothing(),
                wanted & WANT_PRESSURE ? pressure_of(held, &observer, settings.iterations)
                                       : TUPLE(NULL, nothing(), nothing()),
                ARRAY(observer.timeline), statistics_of(observer.statistics, outcome.total_cycles),
                bottlenecks_of(observer.bottlenecks));
  simulator_free(&simulator);
  observer_free(&observer);
  return_memory(held->count);
  return result;
}

PyMethodDef code_functions[] = {
    {"open_code", open_code, METH_VARARGS, NULL},
    {"last_lacking", last_lacking, METH_VARARGS, NULL},
    {"simulate", simulate, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
