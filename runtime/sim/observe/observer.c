/* Port pressure and the timeline. An instruction of several steps gets one row, which follows the
 * step that gives its result, or its load if that step waited for nothing else. */
#include "observer.h"

#include <string.h>

#include "bottlenecks.h"
#include "statistics.h"

bool observer_reset(Observer *observer, const Program *program) {
  size_t cells = program->notes.count * program->model->core->port_count;
  size_t rows =
      (size_t)observer->timeline_steps / program->steps_per_iteration * program->notes.count;
  if (!RESIZE(observer->pressure, cells) || !RESIZE(observer->saved_pressure, cells) ||
      !RESIZE(observer->timeline, rows) || !RESIZE(observer->watches, program->ring_size))
    return false;
  memset(observer->pressure.items, 0, cells * sizeof(int64_t));
  for (size_t row = 0; row < rows; row++)
    observer->timeline.items[row] = (Lifetime){.dispatched = -1, .issued = -1, .blocker = -1};
  return true;
}

void observer_free(Observer *observer) {
  free(observer->pressure.items);
  free(observer->saved_pressure.items);
  free(observer->timeline.items);
  free(observer->watches.items);
  statistics_free(observer->statistics);
  bottlenecks_free(observer->bottlenecks);
}

static int64_t execution_at(const Pipeline *pipeline, int64_t position) {
  const Program *program = pipeline->program;
  return position / (int64_t)program->steps_per_iteration * (int64_t)program->notes.count +
         detail_of(program, entry_at(pipeline, position)->step)->instruction;
}

static Lifetime *row_of(const Pipeline *pipeline, const Entry *entry) {
  int64_t position = position_of(entry);
  if (position >= pipeline->observer->timeline_steps)
    return NULL;
  return &pipeline->observer->timeline.items[execution_at(pipeline, position)];
}

void observe_dispatch(Pipeline *pipeline, const Entry *entry) {
  Observer *observer = pipeline->observer;
  *watch_of(pipeline, entry) = (Watch){.dispatched = pipeline->now};
  Lifetime *row = row_of(pipeline, entry);
  if (row && row->dispatched < 0) {
    row->dispatched = pipeline->now;
    row->delay = observer->delay;
  }
  observer->delay = DELAY_NOTHING;
  if (observer->statistics)
    count_dispatch(pipeline, entry);
  if (observer->bottlenecks)
    note_dispatch(pipeline, entry);
}

/* The edge that held `entry` back longest, if any held it to `since` or later. */
static const Edge *last_edge(const Pipeline *pipeline, const Entry *entry, int64_t since) {
  const Edge *edge = entry->step->edges, *last = NULL;
  int64_t position = position_of(entry);
  for (const Edge *end = edge + entry->step->edge_count; edge < end; edge++) {
    /* A producer whose place in the ring was taken again has long been done. */
    if (pipeline->tail - (position - edge->distance) >= pipeline->program->ring_size)
      continue;
    int64_t ready = entry_at(pipeline, position - edge->distance)->done + edge->delay;
    if (ready >= since) {
      since = ready + 1;
      last = edge;
    }
  }
  return last;
}

static void explain_wait(const Pipeline *pipeline, const Entry *entry, Lifetime *row) {
  int64_t soonest = watch_of(pipeline, entry)->dispatched + 1;
  Hazard hazard = pipeline->observer->hazard;
  bool in_order = pipeline->program->model->core->in_order;
  const Edge *edge = last_edge(pipeline, entry, in_order ? pipeline->now : soonest + 1);
  if (edge && edge->kind == EDGE_INTERNAL && row->issued >= 0)
    return;
  row->ready = entry->ready;
  row->issued = pipeline->now;
  row->wait = WAIT_NOTHING;
  row->blocker = -1;
  if (in_order ? hazard == HAZARD_PORT : pipeline->now > larger(entry->ready, soonest)) {
    row->wait = WAIT_PORT;
  } else if (edge && (!in_order || hazard)) {
    row->wait =
        edge->kind == EDGE_REGISTER || edge->kind == EDGE_INTERNAL ? WAIT_REGISTER : WAIT_MEMORY;
    row->blocker = execution_at(pipeline, position_of(entry) - edge->distance);
  }
}

void observe_issue(Pipeline *pipeline, const Entry *entry) {
  Lifetime *row = row_of(pipeline, entry);
  if (row) {
    Part part = detail_of(pipeline->program, entry->step)->part;
    if (part == PART_MAIN || part == PART_LOAD)
      explain_wait(pipeline, entry, row);
    row->executed = larger(row->executed, entry->done);
    row->retired = row->executed; /* final in an in-order core */
  }
  pipeline->observer->hazard = HAZARD_NONE;
  if (pipeline->observer->statistics)
    count_issue(pipeline, entry);
  if (pipeline->observer->bottlenecks)
    note_issue(pipeline, entry);
}

void observe_port(Pipeline *pipeline, const Entry *entry, unsigned port, unsigned cycles) {
  Lifetime *row = row_of(pipeline, entry);
  if (row && row->wait == WAIT_PORT && row->blocker < 0)
    row->blocker = port;
  if (pipeline->observer->bottlenecks)
    note_port(pipeline, entry, port, cycles);
}

void observe_retire(Pipeline *pipeline, const Entry *entry) {
  Lifetime *row = row_of(pipeline, entry);
  if (row)
    row->retired = pipeline->now;
  if (pipeline->observer->statistics)
    count_retire(pipeline, entry);
}

void observe_saved_state(Pipeline *pipeline) {
  Observer *observer = pipeline->observer;
  memcpy(observer->saved_pressure.items, observer->pressure.items,
         observer->pressure.count * sizeof(int64_t));
}

void observe_skip(Pipeline *pipeline, int64_t periods) {
  Observer *observer = pipeline->observer;
  for (size_t i = 0; i < observer->pressure.count; i++)
    observer->pressure.items[i] +=
        periods * (observer->pressure.items[i] - observer->saved_pressure.items[i]);
}
