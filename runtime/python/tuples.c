/* See tuples.h. */
#include "tuples.h"

PyObject *new_tuple(PyObject *type, PyObject *const *fields, size_t count) {
  PyObject *plain = PyTuple_New((Py_ssize_t)count);
  for (size_t i = 0; i < count; i++)
    if (!plain)
      Py_XDECREF(fields[i]);
    else if (!fields[i] || PyTuple_SetItem(plain, (Py_ssize_t)i, fields[i]) < 0)
      Py_CLEAR(plain);
  if (!plain || !type)
    return plain;
  /* As tuple.__new__(type, plain), which spares the class's own constructor. */
  newfunc make = (newfunc)PyType_GetSlot(&PyTuple_Type, Py_tp_new);
  PyObject *arguments = PyTuple_Pack(1, plain);
  PyObject *tuple = arguments ? make((PyTypeObject *)type, arguments, NULL) : NULL;
  Py_XDECREF(arguments);
  Py_DECREF(plain);
  return tuple;
}

PyObject *tuple_of(size_t count, PyObject *item(const void *, size_t), const void *context) {
  PyObject *tuple = PyTuple_New((Py_ssize_t)count);
  for (size_t i = 0; tuple && i < count; i++) {
    PyObject *made = item(context, i);
    if (!made || PyTuple_SetItem(tuple, (Py_ssize_t)i, made) < 0)
      Py_CLEAR(tuple);
  }
  return tuple;
}

bool append_new(PyObject *list, PyObject *item) {
  bool added = item && PyList_Append(list, item) == 0;
  Py_XDECREF(item);
  return added;
}
