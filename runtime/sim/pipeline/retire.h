/* The retire stage: frees the entries of finished steps, oldest first. */
#ifndef MCA_RETIRE_H
#define MCA_RETIRE_H

#include "sim/observe/observer.h"

INLINE void retire_stage(Pipeline *pipeline, int64_t elapsed, Mode mode) {
  const Program *program = pipeline->program;
  int64_t slots =
      smaller(elapsed * program->retire_width - pipeline->retire_debt, program->retire_width);
  Lanes freed = {0}; /* a sum in memory would make each step wait for the last one's store */
  while (pipeline->head < pipeline->tail) {
    const Entry *entry = entry_at(pipeline, pipeline->head);
    if (entry->done >= pipeline->now || (slots <= 0 && entry->step->retire_slots))
      break;
    slots -= entry->step->retire_slots;
    const Demand *demand = entry->step->demand;
    freed += demand->freed_at_retire;
    for (unsigned i = 1; i < lane_vectors(pipeline, mode); i++)
      pipeline->window[i] += demand[i].freed_at_retire;
    if (is_observed(pipeline, mode))
      observe_retire(pipeline, entry);
    pass_mark(pipeline, ++pipeline->head, pipeline->now);
  }
  pipeline->window[0] += freed;
  pipeline->retire_debt = (int)larger(0, -slots);
}

#endif
