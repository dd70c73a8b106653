/* The Python functions for models and batches. machine/batch.py gives their results
 * names. The interpreter's lock is released while they work, and taken now and then for Ctrl-C. */
#include "bindings.h"
#include "sim/batch.h"

static const char HANDLE_NAME[] = "llvmplug.model";

const Model *model_of(PyObject *handle) { return PyCapsule_GetPointer(handle, HANDLE_NAME); }

static void close_model(PyObject *handle) {
  free(PyCapsule_GetPointer(handle, HANDLE_NAME));
  Py_XDECREF((PyObject *)PyCapsule_GetContext(handle));
}

static PyObject *open_model(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *decoder_handle, *architecture, *cpu;
  int faithful;
  if (!PyArg_ParseTuple(arguments, "OSSp", &decoder_handle, &architecture, &cpu, &faithful))
    return NULL;
  const Decoder *decoder = decoder_of(decoder_handle);
  if (!decoder)
    return NULL;
  Model *model = malloc(sizeof *model);
  if (!model)
    return PyErr_NoMemory();
  PyObject *handle = model_open(model, decoder, table_of(architecture), table_of(cpu), faithful)
                         ? PyCapsule_New(model, HANDLE_NAME, close_model)
                         : PyErr_Format(PyExc_ValueError, "a model's table is damaged");
  if (handle)
    PyCapsule_SetContext(handle, Py_NewRef(arguments)); /* the model reads its tables in place */
  else
    free(model);
  return handle;
}

bool signal_raised(void *context) {
  PyThreadState **thread = context;
  PyEval_RestoreThread(*thread);
  bool raised = PyErr_CheckSignals() < 0;
  *thread = PyEval_SaveThread();
  return raised;
}

PyObject *run_failed(Status status, const Program *program) {
  if (status == OUT_OF_MEMORY)
    return PyErr_NoMemory();
  if (status == UNSUPPORTED) {
    PyObject *index = PyLong_FromSize_t(program->unsupported);
    if (index)
      PyErr_SetObject(PyExc_LookupError, index);
    Py_XDECREF(index);
  }
  return NULL;
}

static PyObject *prediction_rows(const Prediction *predictions, Py_ssize_t count) {
  PyObject *rows = PyList_New(count);
  for (Py_ssize_t i = 0; rows && i < count; i++) {
    const Prediction *one = &predictions[i];
    PyObject *row = one->refusal
                        ? Py_BuildValue("Oinii", Py_None, one->refusal, (Py_ssize_t)one->offset,
                                        one->opcode, one->requirement)
                        : Py_BuildValue("dL", one->outcome.cycles_per_iteration,
                                        (long long)one->outcome.total_cycles);
    if (!row || PyList_SetItem(rows, i, row) < 0)
      Py_CLEAR(rows);
  }
  return rows;
}

static PyObject *predict_blocks(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *handle, *items, *lacking;
  long long iterations, threads;
  Py_ssize_t most_instructions;
  if (!PyArg_ParseTuple(arguments, "OO!LLSn", &handle, &PyTuple_Type, &items, &iterations, &threads,
                        &lacking, &most_instructions))
    return NULL;
  Batch batch = {.model = model_of(handle),
                 .iterations = iterations,
                 .threads = threads,
                 .most_instructions = (size_t)most_instructions,
                 .lacking = table_of(lacking)};
  Py_ssize_t count = PyTuple_Size(items);
  if (!batch.model)
    return NULL;
  Prediction *predictions = calloc((size_t)count + 1, sizeof *predictions);
  if (!predictions)
    return PyErr_NoMemory();
  for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
    predictions[i].block = table_of(PyTuple_GetItem(items, i));

  PyObject *rows = NULL;
  if (!PyErr_Occurred()) {
    PyThreadState *thread = PyEval_SaveThread();
    Status status =
        predict_batch(&batch, predictions, (size_t)count, (Interrupt){signal_raised, &thread});
    PyEval_RestoreThread(thread);
    rows = status == DONE ? prediction_rows(predictions, count) : run_failed(status, NULL);
  }
  free(predictions);
  return rows;
}

PyMethodDef simulator_functions[] = {
    {"open_model", open_model, METH_VARARGS, NULL},
    {"predict_blocks", predict_blocks, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
