/* The control-flow graph's Python function. binary/graph.py gives its results names. */
#include "bindings.h"

#include <string.h>

#include "flow/graph.h"

/* A copy of a bytes object as aligned rows, or NULL with an exception set. */
static void *rows_of(PyObject *bytes, size_t row_size, size_t *count) {
  char *data;
  Py_ssize_t size;
  if (PyErr_Occurred() || PyBytes_AsStringAndSize(bytes, &data, &size) < 0)
    return NULL;
  void *rows = PyMem_Malloc((size_t)size);
  *count = (size_t)size / row_size;
  return rows ? memcpy(rows, data, (size_t)size) : PyErr_NoMemory();
}

/* The parts of a tuple of (address, bytes), whose bytes they borrow. */
static CodePart *parts_of(PyObject *tuple, size_t *count) {
  *count = (size_t)PyTuple_Size(tuple);
  CodePart *parts = PyMem_Calloc(*count, sizeof *parts);
  if (!parts)
    PyErr_NoMemory();
  for (size_t i = 0; i < *count && !PyErr_Occurred(); i++) {
    unsigned long long address;
    PyObject *code;
    if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)i), "KS", &address, &code))
      break;
    parts[i] = (CodePart){address, (uint8_t *)PyBytes_AsString(code), (size_t)PyBytes_Size(code)};
    if (address + parts[i].size < address ||
        (i && address < parts[i - 1].address + parts[i - 1].size))
      PyErr_SetString(PyExc_ValueError, "the parts of a function overlap or are out of order");
  }
  return parts;
}

static PyObject *table(const void *rows, size_t count, size_t row_size) {
  return PyBytes_FromStringAndSize(rows, (Py_ssize_t)(count * row_size));
}

static PyObject *graph_of(const Decoder *decoder, const Function *function) {
  Graph g = {0};
  PyThreadState *thread = PyEval_SaveThread();
  bool done = graph_build(decoder, function, &g) && graph_find_loops(function, &g);
  PyEval_RestoreThread(thread);
  PyObject *result = !done ? PyErr_NoMemory()
                           : Py_BuildValue("NNNNN", table(g.blocks, g.block_count, sizeof(Block)),
                                           table(g.edges, g.edge_count, sizeof *g.edges),
                                           table(g.calls, g.call_count, sizeof(Call)),
                                           table(g.loops, g.loop_count, sizeof(Loop)),
                                           table(g.members, g.member_count, sizeof *g.members));
  graph_free(&g);
  return result;
}

static PyObject *flow_graph(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *handle, *parts, *roots, *jumps, *stops, *padding;
  int all_code;
  if (!PyArg_ParseTuple(arguments, "OO!SSSSp", &handle, &PyTuple_Type, &parts, &roots, &jumps,
                        &stops, &padding, &all_code))
    return NULL;
  const Decoder *decoder = decoder_of(handle);
  Function f = {.all_code = all_code};
  f.parts = parts_of(parts, &f.part_count);
  f.roots = rows_of(roots, sizeof *f.roots, &f.root_count);
  f.jumps = rows_of(jumps, sizeof *f.jumps, &f.jump_count);
  f.stops = rows_of(stops, sizeof *f.stops, &f.stop_count);
  f.padding = rows_of(padding, sizeof *f.padding, &f.padding_count);
  PyObject *result = PyErr_Occurred() ? NULL : graph_of(decoder, &f);
  const void *owned[] = {f.parts, f.roots, f.jumps, f.stops, f.padding};
  for (size_t i = 0; i < sizeof owned / sizeof *owned; i++)
    PyMem_Free((void *)owned[i]);
  return result;
}

PyMethodDef flow_functions[] = {
    {"flow_graph", flow_graph, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
