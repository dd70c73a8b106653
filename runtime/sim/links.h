/* Reads a compiled program's edges between steps as links between instructions. */
#ifndef MCA_LINKS_H
#define MCA_LINKS_H

#include "program.h"

enum { THROUGH_MEMORY = -1 };

/* Dependency in llvmplug/machine/simulation.py says what each field means. */
typedef struct {
  int64_t producer, consumer, distance, latency;
  int32_t reg; /* or THROUGH_MEMORY */
  bool from_update, to_update;
} Link;

typedef Vector(Link) Links;

/* The steps of the program's last iteration, which stands for the steady state. */
INLINE const Step *steady_steps(const Program *program) {
  return &program->steps.items[program->steps.count - program->steps_per_iteration];
}

/* Those of the steady state, by consumer. False if memory is short. */
bool list_links(const Program *program, Links *links);

#endif
