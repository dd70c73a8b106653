/* What the files of the Python binding share. Nothing outside this folder knows of Python. */
#ifndef MCA_BINDINGS_H
#define MCA_BINDINGS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "sim/program.h"

extern PyMethodDef calibrate_functions[];
extern PyMethodDef chain_functions[];
extern PyMethodDef code_functions[];
extern PyMethodDef decoder_functions[];
extern PyMethodDef flow_functions[];
extern PyMethodDef instruction_functions[];
extern PyMethodDef replay_functions[];
extern PyMethodDef route_functions[];
extern PyMethodDef simulator_functions[];
extern PyMethodDef sketch_functions[];
extern PyMethodDef stride_functions[];

/* The decoder behind a handle from `open_decoder`, or NULL with an exception set. */
const Decoder *decoder_of(PyObject *handle);
/* The same for a handle from `open_model`. */
const Model *model_of(PyObject *handle);

/* An Interrupt's `requested`, whose context points to the state of a thread that has let go of the
 * interpreter's lock. */
bool signal_raised(void *context);
/* Sets the exception for a run that did not finish, and returns NULL. */
PyObject *run_failed(Status status, const Program *program);

/* `result`; and if that is NULL with no exception set, sets MemoryError. */
static inline PyObject *or_no_memory(PyObject *result) {
  return result || PyErr_Occurred() ? result : PyErr_NoMemory();
}

static inline Table table_of(PyObject *bytes) {
  return (Table){(const uint8_t *)PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)};
}

/* A Vector as the two arguments of a "y#". */
#define ARRAY(vector)                                                                              \
  (vector).items ? (const char *)(vector).items : "",                                              \
      (Py_ssize_t)((vector).count * sizeof *(vector).items)

#endif
