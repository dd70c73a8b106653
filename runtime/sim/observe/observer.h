/* Listens to a pipeline and records port pressure, a timeline, statistics and bottlenecks. It
 * changes nothing. */
#ifndef MCA_OBSERVER_H
#define MCA_OBSERVER_H

#include "cycles.h"

bool observer_reset(Observer *observer, const Program *program);
void observer_free(Observer *observer);

INLINE void count_pressure(Pipeline *pipeline, const Entry *entry, unsigned port, unsigned cycles) {
  const Program *program = pipeline->program;
  size_t instruction = detail_of(program, entry->step)->instruction;
  pipeline->observer->pressure.items[instruction * program->model->core->port_count + port] +=
      cycles;
}

void observe_dispatch(Pipeline *pipeline, const Entry *entry);
void observe_issue(Pipeline *pipeline, const Entry *entry);
void observe_port(Pipeline *pipeline, const Entry *entry, unsigned port, unsigned cycles);
void observe_retire(Pipeline *pipeline, const Entry *entry);
void observe_saved_state(Pipeline *pipeline);
void observe_skip(Pipeline *pipeline, int64_t periods);

#endif
