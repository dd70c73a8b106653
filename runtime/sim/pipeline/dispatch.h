/* The dispatch stage: moves steps into the window in order, as far as the front end, the width and
 * the room allow, and ties each to the producers that it waits for. */
#ifndef MCA_DISPATCH_H
#define MCA_DISPATCH_H

#include "binding.h"
#include "booking.h"
#include "issue.h"

INLINE bool has_room(const Pipeline *pipeline, const Demand *demand, Mode mode) {
  Lanes left = pipeline->window[0] - demand[0].needed;
  for (unsigned i = 1; i < lane_vectors(pipeline, mode); i++)
    left |= pipeline->window[i] - demand[i].needed;
  typedef uint64_t Halves __attribute__((vector_size(16)));
  return !((((Halves)left)[0] | ((Halves)left)[1]) & 0x8000800080008000u);
}

/* The rarer rules for when a producer that has issued lets the step at the tail issue. */
INLINE int64_t ready_by_special_rules(const Pipeline *pipeline, const Edge *edge, int64_t done) {
  int64_t position = pipeline->tail - edge->distance;
  if (edge->kind == EDGE_LOAD_GROUP && position < pipeline->group_start)
    return LONG_AGO;
  /* llvm-mca stops counting for a result that is done but has not retired. */
  if (edge->delay > 0 && position >= pipeline->head)
    done = larger(done, pipeline->now);
  return done + edge->delay;
}

INLINE void find_producers(Pipeline *pipeline, Entry *entry, const Step *step, Mode mode) {
  const Edge *edge = step->edges;
  bool llvm = !is_tuned(pipeline, mode);
  bool special = llvm && step->flags & (STEP_LATE_READ | STEP_ENDS_LOADS);
  int64_t ready = pipeline->now;
  unsigned waiting = 0;
  int64_t tail = pipeline->tail;
  for (const Edge *end = edge + step->edge_count; edge < end; edge++) {
    Entry *producer = entry_at(pipeline, tail - edge->distance);
    if (producer->done != NOT_ISSUED) {
      ready =
          larger(ready, UNLIKELY(special) ? ready_by_special_rules(pipeline, edge, producer->done)
                                          : producer->done + edge->delay);
      continue;
    }
    waiting++;
    producer->consumers++;
    if (llvm) {
      producer->rank -= edge->boost;
      if (producer->previous)
        move_ahead(producer);
    }
  }
  entry->ready = ready;
  entry->waiting = (uint16_t)waiting;
}

INLINE void track_load_groups(Pipeline *pipeline, const Step *step) {
  if (step->flags & STEP_ENDS_LOADS || !pipeline->group_waiting) {
    pipeline->group_start = pipeline->tail;
    pipeline->group_waiting = 0;
  }
  pipeline->group_waiting += step->flags & STEP_GROUPED_LOAD ? 1 : 0;
}

INLINE Entry *open_entry(Pipeline *pipeline, const Step *step, Mode mode) {
  Entry *entry = entry_at(pipeline, pipeline->tail);
  entry->step = step;
  entry->queue = &pipeline->queues.items[step->queue];
  if (mode == BOOKED)
    return entry;
  entry->done = NOT_ISSUED;
  entry->rank = pipeline->tail << 16;
  entry->consumers = 0;
  entry->slot = (uint16_t)(pipeline->tail & pipeline->mask);
  entry->previous = NULL;
  return entry;
}

INLINE void dispatch(Pipeline *pipeline, const Step *step, Mode mode) {
  Entry *entry = open_entry(pipeline, step, mode);
  pipeline->slots -= step->slots_taken;
  if (is_tuned(pipeline, mode) && step->port_choices)
    bind_port(pipeline, entry, (unsigned)(pipeline->program->width - pipeline->slots - 1));
  if (mode == BOOKED) {
    book(pipeline, entry, step);
    return;
  }
  find_producers(pipeline, entry, step, mode);
  if (is_observed(pipeline, mode))
    observe_dispatch(pipeline, entry);
  if (!is_tuned(pipeline, mode) &&
      UNLIKELY(step->flags & (STEP_ENDS_GROUP | STEP_GROUPED_LOAD | STEP_ENDS_LOADS))) {
    if (step->flags & STEP_ENDS_GROUP)
      pipeline->slots = (int)smaller(pipeline->slots, 0);
    if (step->flags & (STEP_GROUPED_LOAD | STEP_ENDS_LOADS))
      track_load_groups(pipeline, step);
  }
  if (entry->waiting)
    return;
  if (step->flags & STEP_INSTANT && entry->ready <= pipeline->now)
    issue(pipeline, entry, mode);
  else
    schedule(pipeline, entry, pipeline->now + 1);
}

/* Renews all that dispatch may spend in a cycle. */
INLINE void start_dispatch(Pipeline *pipeline, int64_t elapsed, Mode mode) {
  const Program *program = pipeline->program;
  pipeline->slots = (int)smaller(pipeline->slots + program->width, program->width);
  if (!is_tuned(pipeline, mode))
    return;
  pipeline->credit = (int)smaller(pipeline->credit + elapsed * CYCLE_CREDIT, program->credit_limit);
  pipeline->binding.seen = pipeline->binding.waiting;
  for (unsigned i = 0; i < lane_vectors(pipeline, mode); i++)
    pipeline->window[i] += (program->window[i] - pipeline->window[i]) & program->intakes[i];
}

/* Steps enter the queue before any leave it in the same cycle. */
INLINE void fill_micro_op_queue(Pipeline *pipeline) {
  const Program *program = pipeline->program;
  const Step *step = pipeline->next_step;
  int64_t room = program->micro_op_queue, at = pipeline->tail;
  int64_t most =
      pipeline->decoded + (program->decoder_throughput ? program->decoder_throughput : room);
  for (; at < smaller(pipeline->total, most); at++, step = step->next)
    if ((room -= larger(1, smaller(step->slots_taken, program->micro_op_queue))) < 0)
      break;
  pipeline->decoded = at;
}

/* Returns why it stopped, and sets `lap_ended` if one did. */
INLINE Delay dispatch_stage(Pipeline *pipeline, bool *lap_ended, Mode mode) {
  for (; pipeline->tail < pipeline->total; *lap_ended |= fetch_next(pipeline)) {
    const Step *step = pipeline->next_step;
    if (mode == GENERAL && pipeline->program->micro_op_queue && pipeline->tail == pipeline->decoded)
      return DELAY_FRONT_END;
    if (pipeline->slots < step->slots_needed)
      return DELAY_WIDTH;
    if (is_tuned(pipeline, mode) && step->fetch_cost && pipeline->credit <= 0)
      return DELAY_FRONT_END;
    const Demand *demand = step->demand;
    if (!has_room(pipeline, demand, mode))
      return DELAY_WINDOW;
    if (is_tuned(pipeline, mode))
      pipeline->credit -= step->fetch_cost;
    for (unsigned i = 0; i < lane_vectors(pipeline, mode); i++)
      pipeline->window[i] -= demand[i].taken;
    dispatch(pipeline, step, mode);
  }
  return DELAY_NOTHING;
}

#endif
