/* What the files of the Python binding share. Nothing outside this folder knows of Python. */
#ifndef MCA_BINDINGS_H
#define MCA_BINDINGS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#include "decode/decoder.h"

extern PyMethodDef decoder_functions[];
extern PyMethodDef flow_functions[];
extern PyMethodDef simulator_functions[];

/* The decoder behind a handle from `open_decoder`, or NULL with an exception set. */
const Decoder *decoder_of(PyObject *handle);

#endif
