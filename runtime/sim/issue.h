/* The issue stage: starts ready steps on free ports, best rank first, and wakes their consumers. */
#ifndef MCA_ISSUE_H
#define MCA_ISSUE_H

#include "ports.h"
#include "queues.h"

INLINE void issue(Pipeline *pipeline, Entry *entry, const Usage *usage, bool observed) {
  const Program *program = pipeline->program;
  const Step *step = entry->step;
  int64_t done = entry->done = pipeline->now + step->latency;
  if (observed)
    observe_issue(pipeline, entry);
  take_ports(pipeline, entry, usage, observed);
  const Demand *demand = demand_of(program, step);
  for (unsigned i = 0; i < program->lane_vectors; i++)
    pipeline->window[i] += demand[i].freed_at_issue;
  if (step->port_choices)
    pipeline->binding.waiting[entry->port]--;
  if (UNLIKELY(step->flags & STEP_GROUPED_LOAD) && position_of(entry) >= pipeline->group_start)
    pipeline->group_waiting--;

  const Wake *wake = &program->wakes.items[step->first_wake];
  int64_t slot = slot_of(pipeline, entry);
  for (const Wake *end = wake + entry->consumers; wake < end; wake++) {
    Entry *consumer = entry_at(pipeline, slot + wake->distance);
    consumer->ready = larger(consumer->ready, done + wake->delay);
    if (!--consumer->waiting)
      schedule(pipeline, consumer, pipeline->now);
  }
}

/* Ports only get busier during a cycle, so a queue that is refused stays shut for the rest of it.
 */
INLINE void issue_stage(Pipeline *pipeline, bool observed) {
  Entry *ring = pipeline->ring.items;
  Queue *queues = pipeline->queues.items;
  uint16_t *active = pipeline->active.items;
  for (pipeline->open = pipeline->active.count; pipeline->open;) {
    size_t best = 0;
    int64_t best_rank = ring[queues[active[0]].first].rank;
    for (size_t i = 1; i < pipeline->open; i++) {
      int64_t rank = ring[queues[active[i]].first].rank;
      best = rank < best_rank ? i : best;
      best_rank = smaller(rank, best_rank);
    }
    uint16_t chosen = active[best];
    Queue *queue = &queues[chosen];
    if (!can_issue(pipeline, queue->usage)) {
      active[best] = active[--pipeline->open];
      active[pipeline->open] = chosen;
      continue;
    }
    Entry *entry = &ring[queue->first];
    queue->first = entry->next;
    if (entry->next == NOBODY) {
      active[best] = active[--pipeline->open];
      active[pipeline->open] = active[--pipeline->active.count];
    } else {
      ring[entry->next].previous = NOBODY;
    }
    issue(pipeline, entry, queue->usage, observed);
  }
}

#endif
