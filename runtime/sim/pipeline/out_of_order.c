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
  return oldest_done < next ? larger(oldest_done, pipeline->now) + 1 : next;
}

INLINE Status run(Pipeline *pipeline, Mode mode) {
  bool every_cycle = is_observed(pipeline, mode) && pipeline->observer->every_cycle;
  for (int64_t elapsed = 1;; pipeline->now += elapsed) {
    retire_stage(pipeline, elapsed, mode);
    if (pipeline->head == pipeline->total && (mode != SOURCED || is_exhausted(pipeline)))
      return DONE;
    release_ports(pipeline);
    turn_wheel(pipeline);
    if (is_observed(pipeline, mode))
      observe_cycle_start(pipeline);
    issue_stage(pipeline, mode);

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
    if (is_observed(pipeline, mode) && !observe_cycle_end(pipeline, delay))
      return LOG_FULL;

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

Status run_out_of_order(Pipeline *restrict pipeline) {
  const Program *program = pipeline->program;
  if (pipeline->source)
    return run(pipeline, SOURCED);
  const Observer *observer = pipeline->observer;
  if ((observer && (observer->timeline_steps || observer->every_cycle)) ||
      program->micro_op_queue || program->lane_vectors > 1)
    return run(pipeline, GENERAL);
  if (observer || program->free_ports)
    return program->tuned ? run(pipeline, COUNTED_TUNED) : run(pipeline, COUNTED_LLVM);
  return program->tuned ? run(pipeline, USUAL_TUNED) : run(pipeline, USUAL_LLVM);
}
