/* Making and reading the named tuples that Python keeps for each instruction. Their classes are
 * handed in, since making them in Python would take several times as long. */
#ifndef MCA_TUPLES_H
#define MCA_TUPLES_H

#include "bindings.h"

/* The fields of those in machine/instruction.py, and of machine/simulation.py's Dependency. */
enum { LINEAR_BASE, LINEAR_INDEX, LINEAR_SCALE, LINEAR_OFFSET };
enum { ACCESS_ADDRESS, ACCESS_SIZE, ACCESS_IS_LOAD, ACCESS_IS_STORE, ACCESS_IS_OPAQUE = 6 };
enum { UPDATE_TARGET, UPDATE_VALUE };
enum { INSTRUCTION_ACCESSES = 8, INSTRUCTION_UPDATES, INSTRUCTION_READS, INSTRUCTION_WRITES };
enum { LINK_PRODUCER, LINK_CONSUMER, LINK_DISTANCE, LINK_LATENCY, LINK_FROM = 5, LINK_TO };

/* A tuple of the class `type`, or a plain one if that is NULL. It takes over the references in
 * `fields`. If any is NULL, an exception must be set, and the result is NULL too. */
PyObject *new_tuple(PyObject *type, PyObject *const *fields, size_t count);
#define TUPLE(type, ...)                                                                           \
  new_tuple(type, (PyObject *[]){__VA_ARGS__},                                                     \
            sizeof((PyObject *[]){__VA_ARGS__}) / sizeof(PyObject *))

/* A tuple of what `item` makes of each index below `count`. */
PyObject *tuple_of(size_t count, PyObject *item(const void *context, size_t i),
                   const void *context);

/* Appends `item`, and takes over its reference. False if it is NULL, or cannot be added. */
bool append_new(PyObject *list, PyObject *item);

/* Borrowed. After any failure these go on, so that one check of PyErr_Occurred serves many. */
static inline PyObject *field(PyObject *tuple, Py_ssize_t index) {
  PyObject *found = PyTuple_GetItem(tuple, index);
  return found ? found : Py_None;
}
static inline int64_t number_field(PyObject *tuple, Py_ssize_t index) {
  return PyLong_AsLongLong(field(tuple, index));
}
static inline bool is_true_field(PyObject *tuple, Py_ssize_t index) {
  return field(tuple, index) == Py_True;
}

#endif
