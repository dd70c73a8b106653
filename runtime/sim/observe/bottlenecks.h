/* The counts behind llvm-mca's bottleneck analysis.
 *
 * A cycle is under *pressure* if the scheduler is full or takes in more than it issues. The steps
 * that then wait, for ports or for results, are to blame. When a step issues, what it last waited
 * for becomes a *link*, which costs more for each cycle in which the step was to blame. */
#ifndef MCA_BOTTLENECKS_H
#define MCA_BOTTLENECKS_H

#include "records.h"

/* The cycles under pressure: in all, and by cause. `data` is registers or memory. */
typedef struct {
  int64_t pressure, resources, data, registers, memory, stalls;
} PressedCycles;
SHARED_ROW(PressedCycles, 48);

/* The waits of one instruction for another. `subject` is a register, a resource's bit, or 0. */
typedef struct {
  int64_t producer, consumer, cause;
  uint64_t subject;
  int64_t cost, frequency;
  int64_t previous; /* 1 + the consumer's link before this, or 0 */
} WaitLink;
SHARED_ROW(WaitLink, 56);

struct Bottlenecks {
  PressedCycles cycles;
  int64_t cycles_by_resource[MAX_RESOURCES];
  Vector(WaitLink) links; /* in the order in which they were first met */

  struct {
    int64_t position, cycles;
  } last_users[MAX_PORTS];
  uint64_t busy_resources; /* those that refused a step this cycle */
  int64_t growth;          /* the micro-ops dispatched this cycle, less those issued */
  bool has_ended, lacks_memory;
  int64_t last_links[]; /* by consumer, numbered as `previous` is */
};

Bottlenecks *bottlenecks_new(const Program *program); /* null if memory is short */
void bottlenecks_free(Bottlenecks *bottlenecks);

void note_dispatch(Pipeline *pipeline, const Entry *entry);
void note_issue(Pipeline *pipeline, const Entry *entry);
void note_port(Pipeline *pipeline, const Entry *entry, unsigned port, unsigned cycles);
/* After the issue stage: notes the resources that each ready step found busy. */
void note_refused(Pipeline *pipeline);
/* At the end of a cycle: blames the waiting steps, if there is pressure. */
void note_pressure(Pipeline *pipeline);
void count_pressed_cycle(Bottlenecks *bottlenecks, bool resources, bool registers, bool memory);

#endif
