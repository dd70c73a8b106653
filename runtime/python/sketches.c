/* The Python functions behind flow/sketches.py, which says what a Sketch holds. */
#include "flow.h"

typedef struct {
  PyObject *type; /* Sketch */
  PyObject *jump; /* encodes a jump by a distance */
  Routes routes;
  Vector(uint8_t) code;
} Sketcher;

static bool add_code(Sketcher *sketcher, const uint8_t *code, size_t size) {
  if (!RESERVE(sketcher->code, size + 1))
    return false;
  memcpy(sketcher->code.items + sketcher->code.count, code, size);
  sketcher->code.count += size;
  return true;
}

/* The code of a route. If its blocks lie apart, a jump to its start replaces its last branch. */
static PyObject *closed_code(Sketcher *sketcher, const HeldGraph *held, const int64_t *route,
                             size_t length) {
  const Block *blocks = held->graph.blocks, *last = &blocks[route[length - 1]];
  sketcher->code.count = 0;
  for (size_t i = 0; i < length; i++) {
    const Block *block = &blocks[route[i]];
    size_t after = lower_bound(held->parts, held->part_count, sizeof(CodePart), block->begin + 1);
    const CodePart *part = &held->parts[after - 1];
    if (!add_code(sketcher, part->code + (block->begin - part->address), block->end - block->begin))
      return NULL;
  }
  if (sketcher->code.count != last->end - blocks[*route].begin) {
    if (last->flow == FLOW_BRANCH || last->flow == FLOW_JUMP)
      sketcher->code.count -= last->end - last->last;
    PyObject *jump = PyObject_CallFunction(sketcher->jump, "n", -(Py_ssize_t)sketcher->code.count);
    Table bytes = jump ? table_of(jump) : (Table){0};
    bool added = bytes.bytes && add_code(sketcher, bytes.bytes, bytes.size);
    Py_XDECREF(jump);
    if (!added)
      return NULL;
  }
  return PyBytes_FromStringAndSize((char *)sketcher->code.items, (Py_ssize_t)sketcher->code.count);
}

/* Of the loop that has these sorted blocks. */
static PyObject *sketch_of(Sketcher *sketcher, const HeldGraph *held, const uint64_t *members,
                           size_t count, uint64_t header) {
  const Block *blocks = held->graph.blocks;
  if (!find_loop_routes(&held->graph, members, count, (int64_t)header, 1, &sketcher->routes))
    return NULL;
  if (!sketcher->routes.total)
    return Py_NewRef(Py_None);
  const int64_t *route = sketcher->routes.blocks.items;
  size_t length = sketcher->routes.blocks.count;
  uint64_t instructions = 0, calls = 0;
  int64_t furthest = *route;
  for (size_t i = 0; i < length; i++) {
    instructions += blocks[route[i]].instructions;
    calls += blocks[route[i]].calls;
    if (blocks[route[i]].part == blocks[*route].part)
      furthest = larger(furthest, route[i]);
  }
  return TUPLE(sketcher->type, PyLong_FromUnsignedLongLong(blocks[header].begin),
               PyLong_FromUnsignedLongLong(blocks[*route].begin),
               PyLong_FromUnsignedLongLong(blocks[furthest].end),
               closed_code(sketcher, held, route, length),
               PyLong_FromUnsignedLongLong(instructions), PyBool_FromLong(calls > 0),
               PyFloat_FromDouble(0), Py_NewRef(Py_True));
}

static void sketcher_free(Sketcher *sketcher) {
  routes_free(&sketcher->routes);
  free(sketcher->code.items);
}

static PyObject *sketch_loop(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *handle, *bytes;
  unsigned long long header;
  Sketcher sketcher = {0};
  if (!PyArg_ParseTuple(arguments, "OSKOO", &handle, &bytes, &header, &sketcher.type,
                        &sketcher.jump))
    return NULL;
  const HeldGraph *held = graph_of(handle);
  size_t count = 0;
  uint64_t *members = rows_of(bytes, sizeof *members, &count);
  bool valid = members && check_block(&held->graph, header);
  for (size_t i = 0; valid && i < count; i++)
    valid = check_block(&held->graph, members[i]);
  PyObject *sketch = valid ? sketch_of(&sketcher, held, members, count, header) : NULL;
  sketcher_free(&sketcher);
  PyMem_Free(members);
  return or_no_memory(sketch);
}

/* Whether the first graph of a function is all there is to know: it may hide no jump table, and has
 * no loop that may be data or that runs through a call that never returns. */
static bool is_plain(const Graph *graph, PyObject *returns) {
  bool has_orphans = false, has_open_jump = false;
  for (size_t i = 0; i < graph->block_count; i++) {
    has_orphans |= graph->blocks[i].orphan;
    has_open_jump |= graph->blocks[i].flow == FLOW_INDIRECT_JUMP;
  }
  bool plain = !(has_orphans && has_open_jump);
  for (size_t i = 0; plain && i < graph->loop_count; i++)
    plain = !graph->blocks[graph->loops[i].header].orphan;
  for (size_t i = 0; plain && i < graph->call_count; i++) {
    const Call *call = &graph->calls[i];
    if (!call->target || !graph->blocks[call->block].loop)
      continue;
    PyObject *answer = PyObject_CallFunction(returns, "K", (unsigned long long)call->target);
    plain = answer == Py_True;
    Py_XDECREF(answer);
  }
  return plain;
}

static PyObject *innermost_loops(Sketcher *sketcher, const HeldGraph *held) {
  const Graph *graph = &held->graph;
  bool *has_inner = calloc(graph->loop_count + 1, sizeof *has_inner); /* from 1, as `parent` is */
  PyObject *list = has_inner ? PyList_New(0) : NULL;
  for (size_t i = 0; list && i < graph->loop_count; i++)
    has_inner[graph->loops[i].parent] = true;
  for (size_t i = 0; list && i < graph->loop_count; i++) {
    const Loop *loop = &graph->loops[i];
    if (has_inner[i + 1])
      continue;
    PyObject *sketch = sketch_of(sketcher, held, graph->members + loop->first_member,
                                 loop->end_member - loop->first_member, loop->header);
    if (!sketch || (sketch != Py_None && PyList_Append(list, sketch) < 0))
      Py_CLEAR(list);
    Py_XDECREF(sketch);
  }
  free(has_inner);
  return list;
}

/* The innermost loops of a function in one piece that starts at its entry; None unless it is plain.
 */
static PyObject *sketch_function(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *decoder_handle, *padding, *returns;
  Sketcher sketcher = {0};
  unsigned long long address;
  Py_buffer code;
  if (!PyArg_ParseTuple(arguments, "(OSOOO)Ky*", &decoder_handle, &padding, &returns,
                        &sketcher.type, &sketcher.jump, &address, &code))
    return NULL;
  const Decoder *decoder = decoder_of(decoder_handle);
  CodePart part = {address, code.buf, (size_t)code.len, 0};
  Function function = {
      .parts = &part, .part_count = 1, .roots = &part.address, .root_count = 1, .all_code = true};
  function.padding = rows_of(padding, sizeof *function.padding, &function.padding_count);
  HeldGraph held = {.parts = &part, .part_count = 1};
  PyObject *result = NULL;
  if (function.padding && graph_build(decoder, &function, &held.graph) &&
      graph_find_loops(&function, &held.graph)) {
    if (is_plain(&held.graph, returns))
      result = innermost_loops(&sketcher, &held);
    else if (!PyErr_Occurred())
      result = Py_NewRef(Py_None);
  }
  graph_free(&held.graph);
  sketcher_free(&sketcher);
  PyMem_Free((void *)function.padding);
  PyBuffer_Release(&code);
  return or_no_memory(result);
}

PyMethodDef sketch_functions[] = {
    {"sketch_loop", sketch_loop, METH_VARARGS, NULL},
    {"sketch_function", sketch_function, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
