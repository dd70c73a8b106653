/* The Python function behind analysis/explain/chains.py. */
#include "explain/chains.h"

#include "tuples.h"

typedef struct {
  PyObject *links, *chain_type, *chains;
  const size_t *indices;
} Collector;

static PyObject *link_at(const void *context, size_t i) {
  const Collector *collector = context;
  return Py_NewRef(field(collector->links, (Py_ssize_t)collector->indices[i]));
}

static PyObject *links_at(Collector collector, const size_t *indices, size_t count) {
  collector.indices = indices;
  return tuple_of(count, link_at, &collector);
}

static bool collect(void *context, const Recurrence *found) {
  const Collector *collector = context;
  return append_new(collector->chains,
                    TUPLE(collector->chain_type, PyFloat_FromDouble(found->cycles),
                          links_at(*collector, found->cycle, found->cycle_length),
                          links_at(*collector, found->arcs, found->arc_count)));
}

/* The address that an instruction writes back is a node of its own, apart from the data. */
static size_t node_of(PyObject *link, Py_ssize_t instruction, Py_ssize_t is_update) {
  return 2 * (size_t)(uint32_t)number_field(link, instruction) + is_true_field(link, is_update);
}

static PyObject *carried_chains(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Collector collector = {0};
  if (!PyArg_ParseTuple(arguments, "O!O", &PyTuple_Type, &collector.links, &collector.chain_type))
    return NULL;
  size_t count = (size_t)PyTuple_Size(collector.links);
  Arc *arcs = calloc(count + 1, sizeof *arcs);
  if (!arcs)
    return PyErr_NoMemory();
  for (size_t i = 0; i < count; i++) {
    PyObject *link = field(collector.links, (Py_ssize_t)i);
    arcs[i] = (Arc){node_of(link, LINK_PRODUCER, LINK_FROM), node_of(link, LINK_CONSUMER, LINK_TO),
                    number_field(link, LINK_DISTANCE), number_field(link, LINK_LATENCY)};
  }
  collector.chains = PyErr_Occurred() ? NULL : PyList_New(0);
  if (collector.chains && !find_recurrences(arcs, count, collect, &collector))
    Py_CLEAR(collector.chains);
  free(arcs);
  return or_no_memory(collector.chains);
}

PyMethodDef chain_functions[] = {
    {"carried_chains", carried_chains, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
