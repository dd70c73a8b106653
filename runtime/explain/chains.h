/* Finds the slowest cycle of each recurrence among a loop's dependencies.
 * llvmplug/analysis/explain/chains.py explains why that bounds the loop. */
#ifndef MCA_CHAINS_H
#define MCA_CHAINS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An edge between two nodes, which are small numbers. */
typedef struct {
  size_t tail, head;
  int64_t distance, latency;
} Arc;

/* A strongly connected component. The lists hold indices of arcs. */
typedef struct {
  double cycles;       /* of latency for each unit of distance, round its slowest cycle */
  const size_t *cycle; /* that cycle, from its lowest node */
  const size_t *arcs;  /* all of the component's, in their given order */
  size_t cycle_length, arc_count;
} Recurrence;

/* Calls `found` with each recurrence, in the order of their first arcs. False if that returns
 * false, or memory is short. */
bool find_recurrences(const Arc *arcs, size_t count, bool found(void *, const Recurrence *),
                      void *context);

#endif
