/* What an observer keeps while it watches a pipeline: the records that it hands to Python, and its
 * own notes on the steps in flight. */
#ifndef MCA_RECORDS_H
#define MCA_RECORDS_H

#include "sim/pipeline/pipeline.h"

/* What kept an instruction from dispatching in the cycle of the one before it. */
typedef enum { DELAY_NOTHING, DELAY_FRONT_END, DELAY_WIDTH, DELAY_WINDOW } Delay;
SHARED_ENUM(Delay, DELAY_);

/* What an instruction last waited for before it issued. */
typedef enum { WAIT_NOTHING, WAIT_REGISTER, WAIT_MEMORY, WAIT_PORT } Wait;
SHARED_ENUM(Wait, WAIT_);

typedef enum { HAZARD_NONE, HAZARD_REGISTER, HAZARD_PORT, HAZARD_MEMORY, HAZARD_WRITE_BACK } Hazard;

typedef struct {
  int64_t dispatched, ready, issued, executed, retired, delay, wait, blocker;
} Lifetime;
SHARED_ROW(Lifetime, 64);

/* Why one instruction waited for another. The numbers are those of llvm-mca's JSON. */
typedef enum { LINK_BY_REGISTER = 1, LINK_BY_MEMORY, LINK_BY_RESOURCE } LinkCause;
SHARED_ENUM(LinkCause, LINK_BY_);

/* What the observer remembers of an entry of the ring. All but the first are for bottlenecks.h. */
typedef struct {
  int64_t dispatched;
  uint64_t busy_resources;              /* when it was last ready and refused */
  int64_t blamed[LINK_BY_RESOURCE + 1]; /* cycles, by cause */
  bool lingers; /* it finished before all of it was dispatched, so llvm-mca never sees it leave */
} Watch;

typedef struct Statistics Statistics;
typedef struct Bottlenecks Bottlenecks;

struct Observer {
  int64_t timeline_steps;
  bool every_cycle;         /* never skip ahead; the next two need it */
  Statistics *statistics;   /* null unless wanted */
  Bottlenecks *bottlenecks; /* likewise */

  Vector(int64_t) pressure, saved_pressure; /* cycles, by instruction and port */
  Vector(Lifetime) timeline;

  Vector(Watch) watches;
  Delay delay; /* why dispatch last stopped */
  Hazard hazard;
  bool scheduler_full;
  int64_t unretired; /* the in-order pipeline's oldest step in flight */
};

INLINE Watch *watch_of(const Pipeline *pipeline, const Entry *entry) {
  return &pipeline->observer->watches.items[entry->slot];
}

#endif
