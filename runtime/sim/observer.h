/* Listens to a pipeline and records port pressure, a timeline and a log of events. It changes
 * nothing. llvmplug/machine/simulation.py describes the records. */
#ifndef MCA_OBSERVER_H
#define MCA_OBSERVER_H

#include "pipeline.h"

typedef enum { DELAY_NOTHING, DELAY_FRONT_END, DELAY_WIDTH, DELAY_WINDOW } Delay;
typedef enum { WAIT_NOTHING, WAIT_REGISTER, WAIT_MEMORY, WAIT_PORT } Wait;
typedef enum { HAZARD_NONE, HAZARD_REGISTER, HAZARD_PORT, HAZARD_MEMORY, HAZARD_WRITE_BACK } Hazard;

typedef struct {
  int64_t dispatched, ready, issued, executed, retired, delay, wait, blocker;
} Lifetime;

typedef struct {
  int32_t kind, cycle, execution, a, b;
} Event;

/* What the observer remembers of an entry of the ring. */
typedef struct {
  int64_t dispatched;
  uint64_t busy_resources; /* when it was last ready and refused */
  bool announced;          /* as ready */
} Watch;

struct Observer {
  bool logging;
  bool every_cycle; /* never skip ahead; logging needs it */
  size_t log_limit;
  int64_t timeline_steps;

  Vector(int64_t) pressure, saved_pressure; /* cycles, by instruction and port */
  Vector(Lifetime) timeline;
  Vector(Event) log;

  Vector(Watch) watches;
  bool log_full;
  Delay delay; /* why dispatch last stopped */
  Hazard hazard;
  int64_t dispatched_micro_ops, issued_micro_ops; /* this cycle */
  uint64_t busy_resources;
  bool scheduler_full;
  int64_t unretired; /* the in-order pipeline's oldest step in flight */
};

bool observer_reset(Observer *observer, const Program *program);
void observer_free(Observer *observer);

void observe_dispatch(Pipeline *pipeline, const Entry *entry);
void observe_issue(Pipeline *pipeline, const Entry *entry);
void observe_port(Pipeline *pipeline, const Entry *entry, unsigned port, unsigned cycles);
void observe_retire(Pipeline *pipeline, const Entry *entry);
void observe_saved_state(Pipeline *pipeline);
void observe_skip(Pipeline *pipeline, int64_t periods);

/* These only log. Those that end a cycle return false once the log is full. */
void observe_cycle_start(Pipeline *pipeline);
void observe_dispatch_start(Pipeline *pipeline);
bool observe_cycle_end(Pipeline *pipeline, Delay delay);
void observe_in_order_start(Pipeline *pipeline);
bool observe_in_order_end(Pipeline *pipeline, Hazard hazard);

/* For observer.c, from event_log.c. */
void log_dispatch(Pipeline *pipeline, const Entry *entry);
void log_issue(Pipeline *pipeline, const Entry *entry);
void log_port(Pipeline *pipeline, const Entry *entry, unsigned port, unsigned cycles);
void log_retire(Pipeline *pipeline, const Entry *entry);

INLINE Watch *watch_of(const Pipeline *pipeline, const Entry *entry) {
  return &pipeline->observer->watches.items[entry->slot];
}

#endif
