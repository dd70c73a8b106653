/* The Python function behind analysis/explain/strides.py. It reads the Instructions as they are,
 * and not their bytes, since a vector length may have changed their effects. */
#include "explain/strides.h"

#include "tuples.h"

typedef struct {
  StrideLoop loop;
  PyObject *numbers; /* of the registers, by name, in the order in which they are met */
} Reader;

static uint16_t register_number(Reader *reader, PyObject *name) {
  PyObject *known = PyDict_GetItem(reader->numbers, name);
  if (known)
    return (uint16_t)PyLong_AsLong(known);
  PyObject *number = PyLong_FromSize_t(reader->loop.register_count);
  if (number)
    PyDict_SetItem(reader->numbers, name, number);
  Py_XDECREF(number);
  return (uint16_t)reader->loop.register_count++;
}

static Linear linear_of(Reader *reader, PyObject *linear) {
  uint16_t base = register_number(reader, field(linear, LINEAR_BASE));
  uint16_t index = register_number(reader, field(linear, LINEAR_INDEX));
  return (Linear){base, index, (int32_t)number_field(linear, LINEAR_SCALE),
                  (int64_t)PyLong_AsUnsignedLongLongMask(field(linear, LINEAR_OFFSET))};
}

static size_t length_of(PyObject *tuple) { return (size_t)larger(0, PyTuple_Size(tuple)); }

/* `habit` is a Habit and its addend, or NULL. */
static bool add_instruction(Reader *reader, PyObject *instruction, PyObject *habit) {
  StrideLoop *loop = &reader->loop;
  PyObject *reads = field(instruction, INSTRUCTION_READS);
  PyObject *writes = field(instruction, INSTRUCTION_WRITES);
  PyObject *accesses = field(instruction, INSTRUCTION_ACCESSES);
  PyObject *updates = field(instruction, INSTRUCTION_UPDATES);
  Action action = {length_of(reads),
                   length_of(writes),
                   length_of(accesses),
                   (size_t)smaller((int64_t)length_of(updates), MAX_UPDATES),
                   habit ? (Habit)number_field(habit, 0) : HABIT_NONE,
                   habit ? number_field(habit, 1) : 0};
  if (!RESERVE(loop->actions, 1) || !RESERVE(loop->reads, action.reads) ||
      !RESERVE(loop->writes, action.writes) || !RESERVE(loop->accesses, action.accesses) ||
      !RESERVE(loop->updates, action.updates))
    return false;
  if (action.habit == HABIT_UNSEEN_CALL)
    action.accesses = 0;
  PUSH(loop->actions) = action;
  for (size_t i = 0; i < action.reads; i++)
    PUSH(loop->reads) = register_number(reader, field(reads, (Py_ssize_t)i));
  for (size_t i = 0; i < action.writes; i++)
    PUSH(loop->writes) = register_number(reader, field(writes, (Py_ssize_t)i));
  for (size_t i = 0; i < action.accesses; i++) {
    PyObject *access = field(accesses, (Py_ssize_t)i);
    PUSH(loop->accesses) = (Access){.address = linear_of(reader, field(access, ACCESS_ADDRESS)),
                                    .loads = is_true_field(access, ACCESS_IS_LOAD),
                                    .stores = is_true_field(access, ACCESS_IS_STORE),
                                    .opaque = is_true_field(access, ACCESS_IS_OPAQUE)};
  }
  for (size_t i = 0; i < action.updates; i++) {
    PyObject *update = field(updates, (Py_ssize_t)i);
    uint16_t target = register_number(reader, field(update, UPDATE_TARGET));
    PUSH(loop->updates) =
        (Update){.target = target, .value = linear_of(reader, field(update, UPDATE_VALUE))};
  }
  return !PyErr_Occurred();
}

static PyObject *integer_of(Number value) {
  if (value == (int64_t)value)
    return PyLong_FromLongLong((int64_t)value);
  unsigned __int128 size = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
  char digits[40];
  PyOS_snprintf(digits, sizeof digits, "%s%016llx%016llx", value < 0 ? "-" : "",
                (unsigned long long)(size >> 64), (unsigned long long)size);
  return PyLong_FromString(digits, NULL, 16);
}

static PyObject *step_of(const Course *course) {
  Number step;
  return has_step(course, &step) ? integer_of(step) : Py_NewRef(Py_None);
}

/* A pair of its step and its Touch for each access. */
static bool list_touches(const StrideLoop *loop, PyObject *code, PyObject *type, PyObject *list) {
  const Course *address = loop->addresses;
  for (size_t place = 0; place < loop->actions.count; place++)
    for (size_t i = 0; i < loop->actions.items[place].accesses; i++, address++) {
      PyObject *accesses = field(field(code, (Py_ssize_t)place), INSTRUCTION_ACCESSES);
      PyObject *touch =
          TUPLE(type, PyLong_FromSize_t(place), Py_NewRef(field(accesses, (Py_ssize_t)i)),
                integer_of(address->values[0]));
      if (!append_new(list, TUPLE(NULL, step_of(address), touch)))
        return false;
    }
  return true;
}

/* For each instruction that is a key of `watched`, fills that list with the step of each input. */
static bool list_steps(const StrideLoop *loop, PyObject *watched) {
  size_t read = 0, access = 0;
  for (size_t place = 0; place < loop->actions.count; place++) {
    const Action *action = &loop->actions.items[place];
    PyObject *key = PyLong_FromSize_t(place), *steps = key ? PyDict_GetItem(watched, key) : NULL;
    Py_XDECREF(key);
    for (size_t i = read; steps && i < read + action->reads; i++)
      append_new(steps, step_of(&loop->read_values[i]));
    for (size_t i = access; steps && i < access + action->accesses; i++)
      if (loop->accesses.items[i].loads)
        append_new(steps, step_of(&loop->loaded[i]));
    read += action->reads;
    access += action->accesses;
  }
  return !PyErr_Occurred();
}

static PyObject *follow_strides(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *code, *habits, *result, *watched, *touch_type;
  if (!PyArg_ParseTuple(arguments, "O!O!UO!O", &PyTuple_Type, &code, &PyDict_Type, &habits, &result,
                        &PyDict_Type, &watched, &touch_type))
    return NULL;
  Reader reader = {{.register_count = 1}, Py_BuildValue("{si}", "", 0)};
  PyObject *touches = PyList_New(0);
  bool done = reader.numbers && touches;
  if (done)
    reader.loop.result = register_number(&reader, result);
  for (size_t place = 0; done && place < length_of(code); place++) {
    PyObject *key = PyLong_FromSize_t(place);
    done = key &&
           add_instruction(&reader, field(code, (Py_ssize_t)place), PyDict_GetItem(habits, key));
    Py_XDECREF(key);
  }
  if (!(done && strides_follow(&reader.loop) &&
        list_touches(&reader.loop, code, touch_type, touches) && list_steps(&reader.loop, watched)))
    Py_CLEAR(touches);
  strides_free(&reader.loop);
  Py_XDECREF(reader.numbers);
  return or_no_memory(touches);
}

PyMethodDef stride_functions[] = {
    {"follow_strides", follow_strides, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
