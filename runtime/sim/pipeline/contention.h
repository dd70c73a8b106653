/* Asks which ports are in a step's way, and changes nothing. The issue stage asks before it takes
 * ports, and the observer asks in order to say what a waiting step waits for. */
#ifndef MCA_CONTENTION_H
#define MCA_CONTENTION_H

#include "pipeline.h"

INLINE uint64_t ports_of(const Resource *unit) {
  return (BIT(unit->port_count) - 1) << unit->first_port;
}

/* The resources that keep `usage` from issuing; 0 if it can. */
uint64_t busy_resources(const Pipeline *pipeline, const Usage *usage);

#endif
