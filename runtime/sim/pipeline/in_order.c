/* The cycle of an in-order core: the next step issues when its operands and ports are there and its
 * results would not overtake earlier ones. Until then it holds back all that follow. */
#include "dispatch.h"

/* The cycle from which the producers of the next step, all of which have issued, let it issue. */
static int64_t operands_ready(const Pipeline *pipeline, bool memory) {
  const Step *step = pipeline->next_step;
  const Edge *edge = step->edges;
  int64_t ready = LONG_AGO;
  for (const Edge *end = edge + step->edge_count; edge < end; edge++) {
    int64_t position = pipeline->tail - edge->distance;
    bool stale = edge->kind == EDGE_LOAD_GROUP && position < pipeline->group_start;
    if ((edge->kind != EDGE_REGISTER) == memory && !stale)
      ready = larger(ready, entry_at(pipeline, position)->done + edge->delay);
  }
  return ready;
}

static Hazard find_hazard(const Pipeline *pipeline) {
  const Step *step = pipeline->next_step;
  if (operands_ready(pipeline, false) > pipeline->now)
    return HAZARD_REGISTER;
  if (!can_issue(pipeline, &pipeline->queues.items[step->queue], GENERAL))
    return HAZARD_PORT;
  if (operands_ready(pipeline, true) > pipeline->now)
    return HAZARD_MEMORY;
  int64_t first_result = pipeline->now + detail_of(pipeline->program, step)->first_write_back;
  if (!(step->flags & STEP_RETIRES_OUT_OF_ORDER) && first_result < pipeline->write_back)
    return HAZARD_WRITE_BACK;
  return HAZARD_NONE;
}

static void issue_in_order(Pipeline *pipeline) {
  const Step *step = pipeline->next_step;
  Entry *entry = open_entry(pipeline, step, GENERAL);
  entry->ready = pipeline->now;
  entry->waiting = 0;
  entry->done = pipeline->now + step->latency;
  pipeline->slots -= step->slots_taken;
  if (pipeline->observer) {
    observe_dispatch(pipeline, entry);
    observe_issue(pipeline, entry);
  }
  take_ports(pipeline, entry, GENERAL);
  if (step->flags & (STEP_GROUPED_LOAD | STEP_ENDS_LOADS))
    pipeline->group_start = pipeline->tail;
  if (!(step->flags & STEP_RETIRES_OUT_OF_ORDER) && (step->latency || pipeline->slots < 0))
    pipeline->write_back = entry->done;
  /* A group ends with the cycle in which its last micro-op issues. */
  if (step->flags & STEP_ENDS_GROUP)
    pipeline->slots = -(-(int)smaller(pipeline->slots, 0) + pipeline->program->width - 1) /
                      pipeline->program->width * pipeline->program->width;
  if (pipeline->source) /* a miss holds back only what uses its result */
    entry->done = ask_source(pipeline, step, entry->done);
  pipeline->last_done = larger(pipeline->last_done, entry->done);
  pass_mark(pipeline, pipeline->tail + 1, pipeline->last_done);
}

static Hazard issue_stage_in_order(Pipeline *pipeline, bool *lap_ended) {
  int width = pipeline->program->width;
  for (int issued = 0; pipeline->tail < pipeline->total && pipeline->slots >= 0;) {
    const Step *step = pipeline->next_step;
    /* One that is wider than the core may start in any cycle, even with no slot left. */
    if ((step->slots_taken > pipeline->slots && step->slots_taken <= width) ||
        (step->flags & STEP_BEGINS_GROUP && issued))
      break;
    Hazard hazard = find_hazard(pipeline);
    if (hazard)
      return hazard;
    issue_in_order(pipeline);
    issued += step->slots_taken;
    *lap_ended |= fetch_next(pipeline);
  }
  return HAZARD_NONE;
}

Status run_in_order(Pipeline *pipeline) {
  int width = pipeline->program->width;
  for (;; pipeline->now++) {
    release_ports(pipeline);
    bool lap_ended = false;
    pipeline->slots = (int)smaller(pipeline->slots + width, width);
    if (pipeline->observer)
      observe_in_order_start(pipeline);
    if (pipeline->source)
      supply_steps(pipeline);
    Hazard hazard = issue_stage_in_order(pipeline, &lap_ended);
    if (pipeline->source && hazard == HAZARD_REGISTER)
      pipeline->now = operands_ready(pipeline, false) - 1;
    if (pipeline->observer)
      observe_in_order_end(pipeline, hazard);
    if (lap_ended && pipeline->repeat.searching && skip_if_repeating(pipeline))
      return DONE;
    if (pipeline->tail == pipeline->total && pipeline->slots >= 0 &&
        pipeline->now >= pipeline->last_done && (!pipeline->source || is_exhausted(pipeline)))
      return DONE;
    Status status = poll_run(pipeline);
    if (status != DONE)
      return status;
  }
}
