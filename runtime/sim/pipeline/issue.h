/* The issue stage: starts ready steps on free ports, best rank first, and wakes their consumers. */
#ifndef MCA_ISSUE_H
#define MCA_ISSUE_H

#include "ports.h"
#include "queues.h"
#include "source.h"

INLINE void issue(Pipeline *pipeline, Entry *entry, Mode mode) {
  const Step *step = entry->step;
  int64_t done = entry->done = pipeline->now + step->latency;
  if (mode == SOURCED)
    done = entry->done = ask_source(pipeline, step, done);
  if (is_observed(pipeline, mode))
    observe_issue(pipeline, entry);
  take_ports(pipeline, entry, mode);
  for (unsigned i = 0; i < lane_vectors(pipeline, mode); i++)
    pipeline->window[i] += step->demand[i].freed_at_issue;
  if (is_tuned(pipeline, mode) && step->port_choices)
    pipeline->binding.waiting.of[entry->port]--;
  if (!is_tuned(pipeline, mode) && UNLIKELY(step->flags & STEP_GROUPED_LOAD) &&
      position_of(entry) >= pipeline->group_start)
    pipeline->group_waiting--;

  const Wake *wake = step->wakes;
  for (unsigned left = entry->consumers; left; left--, wake++) {
    Entry *consumer = entry_at(pipeline, entry->slot + wake->distance);
    consumer->ready = larger(consumer->ready, done + wake->delay);
    if (!--consumer->waiting)
      schedule(pipeline, consumer, pipeline->now);
  }
}

/* Ports only get busier during a cycle, so a queue that is refused stays shut for the rest of it.
 */
INLINE void issue_stage(Pipeline *pipeline, Mode mode) {
  Queue **active = pipeline->active.items;
  for (pipeline->open = pipeline->active.count; pipeline->open;) {
    size_t best = 0;
    int64_t best_rank = active[0]->ends.next->rank;
    for (size_t i = 1; i < pipeline->open; i++) {
      int64_t rank = active[i]->ends.next->rank;
      best = rank < best_rank ? i : best;
      best_rank = smaller(rank, best_rank);
    }
    Queue *queue = active[best];
    if (can_issue(pipeline, queue, mode) && !lacks_result_bus(pipeline, queue, mode)) {
      Entry *entry = queue->ends.next;
      unlink_entry(entry);
      bool emptied = is_empty(queue);
      if (emptied) {
        active[best] = active[--pipeline->open];
        active[pipeline->open] = active[--pipeline->active.count];
      }
      issue(pipeline, entry, mode);
      if (emptied || has_free_units(pipeline, queue))
        continue;
    }
    active[best] = active[--pipeline->open];
    active[pipeline->open] = queue;
  }
}

#endif
