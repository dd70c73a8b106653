/* The Python functions behind flow/paths.py. */
#include "flow.h"

#include <math.h>

static PyObject *route_list(const Routes *found, PyObject *type) {
  PyObject *list = PyList_New(0);
  for (size_t i = 0; list && i < found->routes.count; i++) {
    const Route *route = &found->routes.items[i];
    PyObject *blocks = PyList_New(0);
    for (size_t at = route->first; blocks && at < route->end; at++)
      if (!append_new(blocks, PyLong_FromLongLong(found->blocks.items[at])))
        Py_CLEAR(blocks);
    if (!append_new(list, TUPLE(type, blocks, PyFloat_FromDouble(exp(-route->cost)))))
      Py_CLEAR(list);
  }
  return list;
}

/* `rows` are the blocks of a loop, or else ways. */
static PyObject *routes(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *handle, *bytes, *type;
  int is_loop;
  Py_ssize_t start, most;
  if (!PyArg_ParseTuple(arguments, "OSpnnO", &handle, &bytes, &is_loop, &start, &most, &type))
    return NULL;
  const HeldGraph *held = graph_of(handle);
  size_t count = 0;
  int64_t *rows = rows_of(bytes, sizeof *rows, &count);
  bool done = rows && check_block(&held->graph, (uint64_t)start);
  for (size_t i = 0; done && i < count; i++)
    done = (!is_loop && i % 3 && rows[i] == GOAL) || check_block(&held->graph, (uint64_t)rows[i]);
  Routes found = {0};
  if (done && is_loop)
    done = find_loop_routes(&held->graph, (uint64_t *)rows, count, start, (size_t)most, &found);
  else if (done)
    done = find_routes(&held->graph, (Way *)rows, count / 3, start, (size_t)most, &found);
  PyObject *result =
      done ? TUPLE(NULL, route_list(&found, type), PyLong_FromUnsignedLongLong(found.total)) : NULL;
  routes_free(&found);
  PyMem_Free(rows);
  return or_no_memory(result);
}

PyMethodDef route_functions[] = {
    {"routes", routes, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
