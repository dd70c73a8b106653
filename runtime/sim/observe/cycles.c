/* Finds the steps that finish and the reasons why dispatch stalls. The pipeline itself needs
 * neither, but llvm-mca's statistics and its bottleneck analysis do. */
#include "cycles.h"

#include "bottlenecks.h"
#include "statistics.h"

/* Those that finish this cycle: first the ones that took time, at the end those that took none. */
static void count_finished(Pipeline *pipeline, int64_t from, bool took_time) {
  const Core *core = pipeline->program->model->core;
  if (!pipeline->observer->statistics || !(core->in_order || core->load_queue || core->store_queue))
    return;
  for (int64_t position = from; position < pipeline->tail; position++) {
    const Entry *entry = entry_at(pipeline, position);
    if (entry->done != pipeline->now || (entry->step->latency > 0) != took_time)
      continue;
    count_finish(pipeline, entry);
    if (core->in_order)
      count_retire(pipeline, entry);
  }
}

static void count_stall(Observer *observer, Stall stall) {
  if (observer->statistics)
    observer->statistics->stalls[stall]++;
  if (observer->bottlenecks)
    observer->bottlenecks->cycles.stalls++;
}

static bool is_short(const Pipeline *pipeline, unsigned first_pool, unsigned pool_count) {
  const Demand *demand = pipeline->next_step->demand;
  for (unsigned pool = first_pool; pool < first_pool + pool_count; pool++) {
    int lane = pipeline->program->lane_of_pool[pool];
    if (lane >= 0 &&
        pipeline->window[lane / LANES][lane % LANES] < demand[lane / LANES].needed[lane % LANES])
      return true;
  }
  return false;
}

/* Returns whether it is the scheduler, or one of its memory queues, that is full. */
static bool count_stalls(Pipeline *pipeline) {
  Observer *observer = pipeline->observer;
  if (is_short(pipeline, POOL_REORDER_BUFFER, 1))
    count_stall(observer, STALL_REORDER_BUFFER);
  if (is_short(pipeline, POOL_FILE, MAX_REGISTER_FILES))
    count_stall(observer, STALL_REGISTER_FILE);
  if (is_short(pipeline, POOL_BUFFER, (unsigned)pipeline->program->model->resource_count))
    count_stall(observer, STALL_SCHEDULER);
  else if (is_short(pipeline, POOL_LOAD_QUEUE, 1))
    count_stall(observer, STALL_LOAD_QUEUE);
  else if (is_short(pipeline, POOL_STORE_QUEUE, 1))
    count_stall(observer, STALL_STORE_QUEUE);
  else
    return false;
  return true;
}

void observe_cycle_start(Pipeline *pipeline) { count_finished(pipeline, pipeline->head, true); }

void observe_dispatch_start(Pipeline *pipeline) {
  Observer *observer = pipeline->observer;
  if (observer->statistics && pipeline->slots < 0)
    count_micro_ops(pipeline, smaller(-pipeline->slots, pipeline->program->width));
  if (observer->bottlenecks)
    note_refused(pipeline);
}

void observe_cycle_end(Pipeline *pipeline, Delay delay) {
  Observer *observer = pipeline->observer;
  observer->delay = delay;
  if (!observer->statistics && !observer->bottlenecks)
    return;
  count_finished(pipeline, pipeline->head, false);
  if (delay == DELAY_WINDOW)
    observer->scheduler_full = count_stalls(pipeline);
  else if (pipeline->tail &&
           watch_of(pipeline, entry_at(pipeline, pipeline->tail - 1))->dispatched == pipeline->now)
    observer->scheduler_full = false;
  if (observer->bottlenecks)
    note_pressure(pipeline);
}

void observe_in_order_start(Pipeline *pipeline) {
  Observer *observer = pipeline->observer;
  if (!observer->statistics)
    return;
  observer->unretired = larger(observer->unretired, pipeline->tail - pipeline->mask);
  while (observer->unretired < pipeline->tail &&
         entry_at(pipeline, observer->unretired)->done < pipeline->now)
    observer->unretired++;
  count_finished(pipeline, observer->unretired, true);
}

void observe_in_order_end(Pipeline *pipeline, Hazard hazard) {
  Observer *observer = pipeline->observer;
  observer->hazard = hazard;
  observer->delay = hazard ? DELAY_NOTHING : DELAY_WIDTH;
  count_finished(pipeline, observer->unretired, false);
  if (hazard != HAZARD_REGISTER && hazard != HAZARD_PORT)
    return;
  count_stall(observer, hazard == HAZARD_PORT ? STALL_GROUP : STALL_REGISTER_FILE);
  if (observer->bottlenecks)
    count_pressed_cycle(observer->bottlenecks, hazard == HAZARD_PORT, hazard != HAZARD_PORT, false);
}
