/* The cycle of an out-of-order core. Stages run from last to first, so that each sees the room
 * that the next has just made and a step moves one stage a cycle. */
#include "dispatch.h"
#include "retire.h"

/* The next cycle in which anything can happen, when nothing is ready and dispatch is stuck. */
INLINE int64_t next_event(const Pipeline *pipeline, Mode mode) {
  uint64_t ahead = wheel_ahead(pipeline);
  int64_t next = pipeline->now + 1 + (ahead ? lowest_bit(ahead) : WHEEL_SIZE);
  if (mode == SOURCED)
    next = smaller(next, pipeline->source->resume_at);
  int64_t oldest_done = entry_at(pipeline, pipeline->head)->done;
  next = oldest_done < next ? larger(oldest_done, pipeline->now) + 1 : next;
  return mode == BOOKED ? next_booking(pipeline, next) : next;
}

INLINE Status run(Pipeline *pipeline, Mode mode) {
  bool every_cycle = is_observed(pipeline, mode) && pipeline->observer->every_cycle;
  for (int64_t elapsed = 1;; pipeline->now += elapsed) {
    if (mode == BOOKED && pipeline->head < pipeline->timed)
      pipeline->timed_at = pipeline->now;
    retire_stage(pipeline, elapsed, mode);
    if (pipeline->head == pipeline->total && (mode != SOURCED || is_exhausted(pipeline)))
      return DONE;
    if (mode == BOOKED) {
      keep_bookings(pipeline);
    } else {
      release_ports(pipeline);
      turn_wheel(pipeline);
      if (is_observed(pipeline, mode))
        observe_cycle_start(pipeline);
      issue_stage(pipeline, mode);
    }

    if (is_observed(pipeline, mode))
      observe_dispatch_start(pipeline);
    start_dispatch(pipeline, elapsed, mode);
    if (mode == GENERAL && pipeline->program->micro_op_queue)
      fill_micro_op_queue(pipeline);
    if (mode == SOURCED)
      supply_steps(pipeline);
    int64_t tail = pipeline->tail;
    bool lap_ended = false;
    Delay delay = dispatch_stage(pipeline, &lap_ended, mode);
    if (is_observed(pipeline, mode))
      observe_cycle_end(pipeline, delay);
    if (mode == BOOKED && pipeline->calendar.is_spoiled)
      return DONE;

    if (lap_ended && pipeline->repeat.searching && skip_if_repeating(pipeline))
      return DONE;
    Status status = poll_run(pipeline);
    if (status != DONE)
      return status;
    bool stuck = tail == pipeline->tail &&
                 (delay == DELAY_WINDOW || (delay == DELAY_NOTHING && pipeline->slots >= 0));
    elapsed = stuck && !pipeline->active.count && !every_cycle && pipeline->head < pipeline->tail
                  ? next_event(pipeline, mode) - pipeline->now
                  : 1;
  }
}

static bool is_general(const Pipeline *pipeline) {
  const Observer *observer = pipeline->observer;
  return (observer && (observer->timeline_steps || observer->every_cycle)) ||
         pipeline->program->micro_op_queue || pipeline->program->lane_vectors > 1;
}

bool can_book(const Pipeline *pipeline) {
  const Program *program = pipeline->program;
  return program->tuned && !program->model->core->in_order && !is_general(pipeline);
}

/* A function for each mode leaves the compiler more registers for each. */
#define RUN_IN(mode)                                                                               \
  __attribute__((noinline)) static Status run_##mode(Pipeline *restrict pipeline) {                \
    return run(pipeline, mode);                                                                    \
  }
RUN_IN(USUAL_LLVM)
RUN_IN(USUAL_TUNED)
RUN_IN(COUNTED_LLVM)
RUN_IN(BOOKED)
RUN_IN(GENERAL)
RUN_IN(SOURCED)

Status run_out_of_order(Pipeline *pipeline) {
  bool tuned = pipeline->program->tuned;
  if (pipeline->source)
    return run_SOURCED(pipeline);
  if (pipeline->calendar.is_used)
    return run_BOOKED(pipeline);
  if (is_general(pipeline))
    return run_GENERAL(pipeline);
  if (pipeline->observer || pipeline->program->free_ports)
    return tuned ? run_GENERAL(pipeline) : run_COUNTED_LLVM(pipeline);
  return tuned ? run_USUAL_TUNED(pipeline) : run_USUAL_LLVM(pipeline);
}
