/* The decoder's Python functions. machine/decoder.py gives their results names. */
#include "decode/sweep.h"
#include "tuples.h"

static const char HANDLE_NAME[] = "llvmplug.decoder";

const Decoder *decoder_of(PyObject *handle) { return PyCapsule_GetPointer(handle, HANDLE_NAME); }

static void close_decoder(PyObject *handle) {
  decoder_free(PyCapsule_GetPointer(handle, HANDLE_NAME));
  Py_XDECREF((PyObject *)PyCapsule_GetContext(handle));
}

static PyObject *open_decoder(PyObject *Py_UNUSED(module), PyObject *blob) {
  char *bytes;
  Py_ssize_t size;
  if (PyBytes_AsStringAndSize(blob, &bytes, &size) < 0)
    return NULL;
  Decoder *decoder = decoder_new((Table){(const uint8_t *)bytes, (size_t)size});
  if (!decoder)
    return PyErr_Format(PyExc_ValueError, "the decoder's table is damaged");
  PyObject *handle = PyCapsule_New(decoder, HANDLE_NAME, close_decoder);
  if (handle)
    PyCapsule_SetContext(handle, Py_NewRef(blob)); /* the decoder reads the table in place */
  else
    decoder_free(decoder);
  return handle;
}

static PyObject *operand_row(const void *items, size_t i) {
  return PyLong_FromLongLong(((const int64_t *)items)[i]);
}

/* An outline of one instruction: its opcode, length, which operands are registers, the operands,
 * its flow and its requirement. */
static PyObject *decode_at(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *handle;
  Py_buffer code;
  Py_ssize_t offset;
  int is_statement = 0;
  if (!PyArg_ParseTuple(arguments, "Oy*n|p", &handle, &code, &offset, &is_statement))
    return NULL;
  const Decoder *decoder = decoder_of(handle);
  Instruction found;
  bool valid =
      decoder && offset >= 0 && offset < code.len &&
      (is_statement ? decode_statement : decode_instruction)(
          decoder, (const uint8_t *)code.buf + offset, (size_t)(code.len - offset), &found);
  int64_t target;
  Flow flow = valid ? decode_flow_within(decoder, &found, code.buf, (size_t)offset, &target) : 0;
  PyBuffer_Release(&code);
  if (!valid)
    return decoder ? Py_NewRef(Py_None) : NULL;
  return Py_BuildValue("iiiNiI", found.opcode, found.length, found.register_operands,
                       tuple_of(found.operand_count, operand_row, found.operands), flow,
                       decode_requirement(decoder, &found));
}

static PyObject *column(const void *items, size_t count, size_t item_size) {
  return PyBytes_FromStringAndSize(items, (Py_ssize_t)(count * item_size));
}

static PyObject *sweep(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *handle, *result = NULL;
  Py_buffer code;
  unsigned long long address;
  int branches_only;
  if (!PyArg_ParseTuple(arguments, "Oy*Kp", &handle, &code, &address, &branches_only))
    return NULL;
  const Decoder *decoder = decoder_of(handle);
  if (decoder) {
    Sweep rows = {0};
    PyThreadState *thread = PyEval_SaveThread();
    bool done = sweep_code(decoder, code.buf, (size_t)code.len, address, branches_only, &rows);
    PyEval_RestoreThread(thread);
    result = !done ? PyErr_NoMemory()
                   : Py_BuildValue("NNNN", column(rows.offsets, rows.count, sizeof *rows.offsets),
                                   column(rows.lengths, rows.count, sizeof *rows.lengths),
                                   column(rows.flows, rows.count, sizeof *rows.flows),
                                   column(rows.targets, rows.count, sizeof *rows.targets));
    sweep_free(&rows);
  }
  PyBuffer_Release(&code);
  return result;
}

static PyObject *never_leaves(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *handle;
  Py_buffer code;
  if (!PyArg_ParseTuple(arguments, "Oy*", &handle, &code))
    return NULL;
  const Decoder *decoder = decoder_of(handle);
  PyObject *result =
      decoder ? PyBool_FromLong(has_no_exit(decoder, code.buf, (size_t)code.len)) : NULL;
  PyBuffer_Release(&code);
  return result;
}

PyMethodDef decoder_functions[] = {
    {"has_no_exit", never_leaves, METH_VARARGS, NULL},
    {"open_decoder", open_decoder, METH_O, NULL},
    {"decode_at", decode_at, METH_VARARGS, NULL},
    {"sweep", sweep, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
