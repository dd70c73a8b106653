/* The control-flow graph's Python function. flow/graph.py gives its results names. */
#include "flow.h"

static const char HANDLE_NAME[] = "llvmplug.graph";

const HeldGraph *graph_of(PyObject *handle) { return PyCapsule_GetPointer(handle, HANDLE_NAME); }

bool check_block(const Graph *graph, uint64_t block) {
  if (block >= graph->block_count)
    PyErr_SetString(PyExc_IndexError, "the graph has no such block");
  return block < graph->block_count;
}

void *rows_of(PyObject *bytes, size_t row_size, size_t *count) {
  char *data;
  Py_ssize_t size;
  if (PyErr_Occurred() || PyBytes_AsStringAndSize(bytes, &data, &size) < 0)
    return NULL;
  void *rows = PyMem_Malloc((size_t)size);
  *count = (size_t)size / row_size;
  return rows ? memcpy(rows, data, (size_t)size) : PyErr_NoMemory();
}

/* The parts of a tuple of (address, bytes, rank), whose bytes they borrow. */
static CodePart *parts_of(PyObject *tuple, size_t *count) {
  *count = (size_t)PyTuple_Size(tuple);
  CodePart *parts = PyMem_Calloc(*count, sizeof *parts);
  if (!parts)
    PyErr_NoMemory();
  for (size_t i = 0; i < *count && !PyErr_Occurred(); i++) {
    unsigned long long address, rank;
    PyObject *code;
    if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, (Py_ssize_t)i), "KSK", &address, &code, &rank))
      break;
    parts[i] =
        (CodePart){address, (uint8_t *)PyBytes_AsString(code), (size_t)PyBytes_Size(code), rank};
    if (address + parts[i].size < address ||
        (i && address < parts[i - 1].address + parts[i - 1].size))
      PyErr_SetString(PyExc_ValueError, "the parts of a function overlap or are out of order");
  }
  return parts;
}

static PyObject *table(const void *rows, size_t count, size_t row_size) {
  return PyBytes_FromStringAndSize(rows, (Py_ssize_t)(count * row_size));
}

static void free_held(HeldGraph *held) {
  graph_free(&held->graph);
  PyMem_Free((void *)held->parts);
  free(held);
}

static void close_graph(PyObject *handle) {
  free_held(PyCapsule_GetPointer(handle, HANDLE_NAME));
  Py_XDECREF((PyObject *)PyCapsule_GetContext(handle));
}

/* A handle and the graph's tables. It takes over the function's parts, whose bytes `owner` holds.
 */
static PyObject *build(const Decoder *decoder, Function *function, PyObject *owner) {
  HeldGraph *held = calloc(1, sizeof *held);
  if (!held)
    return NULL;
  Graph *g = &held->graph;
  PyThreadState *thread = PyEval_SaveThread();
  bool done = graph_build(decoder, function, g) && graph_find_loops(function, g);
  PyEval_RestoreThread(thread);
  held->parts = function->parts;
  held->part_count = function->part_count;
  function->parts = NULL;
  PyObject *handle = done ? PyCapsule_New(held, HANDLE_NAME, close_graph) : NULL;
  if (!handle) {
    free_held(held);
    return NULL;
  }
  PyCapsule_SetContext(handle, Py_NewRef(owner));
  return TUPLE(NULL, handle, table(g->blocks, g->block_count, sizeof(Block)),
               table(g->edges, g->edge_count, sizeof *g->edges),
               table(g->calls, g->call_count, sizeof(Call)),
               table(g->loops, g->loop_count, sizeof(Loop)),
               table(g->members, g->member_count, sizeof *g->members));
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
  PyObject *result = PyErr_Occurred() ? NULL : or_no_memory(build(decoder, &f, parts));
  const void *owned[] = {f.parts, f.roots, f.jumps, f.stops, f.padding};
  for (size_t i = 0; i < sizeof owned / sizeof *owned; i++)
    PyMem_Free((void *)owned[i]);
  return result;
}

PyMethodDef flow_functions[] = {
    {"flow_graph", flow_graph, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
