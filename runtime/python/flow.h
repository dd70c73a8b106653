/* What the bindings of control flow share. */
#ifndef MCA_PYTHON_FLOW_H
#define MCA_PYTHON_FLOW_H

#include "flow/routes.h"
#include "tuples.h"

/* A graph, and the code that it was built from. */
typedef struct {
  Graph graph;
  const CodePart *parts;
  size_t part_count;
} HeldGraph;

/* The one behind a handle from `flow_graph`, or NULL with an exception set. */
const HeldGraph *graph_of(PyObject *handle);

/* A copy of a bytes object as aligned rows, for PyMem_Free; or NULL with an exception set. */
void *rows_of(PyObject *bytes, size_t row_size, size_t *count);

/* False, with an exception set, unless the graph has such a block. */
bool check_block(const Graph *graph, uint64_t block);

#endif
