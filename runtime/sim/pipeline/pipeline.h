/* The state of a running pipeline. Stages and units are inline functions in headers of their own,
 * so that a whole cycle compiles into one loop. */
#ifndef MCA_PIPELINE_H
#define MCA_PIPELINE_H

#include "sim/program.h"

#define NOT_ISSUED INT64_MAX
#define LONG_AGO (INT64_MIN / 2)
enum { WHEEL_SIZE = 64, QUICK_NEEDS = 4, POLL_INTERVAL = 1 << 18 };

/* The cycle loop is compiled once for each mode, so that the usual runs test nothing that cannot
 * happen in them. They have no observer, no free ports, one vector of lanes, and no source of steps
 * but their program. The next two may have free ports, and an observer of nothing but pressure.
 * BOOKED is for our rules; see booking.h. */
typedef enum { USUAL_LLVM, USUAL_TUNED, COUNTED_LLVM, BOOKED, GENERAL, SOURCED } Mode;

typedef struct Queue Queue;

/* One execution of a step, in the ring from dispatch until its place is needed again. */
typedef struct Entry {
  int64_t done;  /* the cycle of its last result, or NOT_ISSUED */
  int64_t ready; /* the first cycle allowed by the producers that have issued */
  int64_t rank;  /* among ready steps, the lowest goes first */
  const Step *step;
  Queue *queue;
  struct Entry *next;     /* in its queue or in the wheel */
  struct Entry *previous; /* in its queue; null until it is there */
  union {
    uint16_t waiting; /* edges whose producer has yet to issue */
    uint16_t bus;     /* if booked: a bit for the result bus that it takes */
  };
  uint16_t consumers; /* edges that wait for this */
  uint16_t slot;      /* in the ring */
  uint16_t port;      /* if bound at dispatch */
} Entry;

/* Ready steps with one usage: a circular list in order of rank. */
struct Queue {
  Entry ends;                  /* ranks before every step */
  uint64_t needs[QUICK_NEEDS]; /* sets of units, each of which must have a free one */
  const Usage *usage;
  const Use *uses;
  uint8_t use_count, overlapping; /* as in `usage` */
  bool quick;                     /* `needs` say it all */
  bool is_plain;                  /* booking it is only marking one port, or none, as busy */
  int64_t full_from, full_until;  /* cycles in which the calendar has no room for it */
};

/* Whose turn it is among a group's members or a unit's ports. */
typedef struct {
  uint64_t all, remaining, skipped, unused;
} Turn;

typedef struct {
  uint64_t all_units, free_units; /* a unit is free if one of its ports is */
  uint64_t busy_ports;
  uint64_t held_ports; /* busy beyond this cycle, until `port_release` */
  uint64_t reserved;   /* groups, until `group_release` */
  uint64_t buses;      /* a byte for each coming cycle: the ports that then deliver a result */
  int64_t buses_from;  /* the cycle from which that counts */
  uint64_t turning;    /* resources whose turns matter */
  int64_t port_release[MAX_PORTS], group_release[MAX_RESOURCES];
  Turn turns[MAX_RESOURCES];
  uint64_t watchers[MAX_RESOURCES]; /* by unit: the turning groups that hold it */
  uint8_t unit_of_port[MAX_PORTS];
} Ports;

typedef union {
  int16_t of[BOUND_PORTS];
  Lanes lanes[BOUND_PORTS / LANES];
} PortCounts;

/* For binding steps to ports at dispatch. */
typedef struct {
  PortCounts waiting; /* steps bound to each port and not yet issued */
  PortCounts seen;    /* the same, as dispatch sees it: a little late */
  uint32_t load_turn;
} Binding;

/* What is to happen in one cycle; see booking.h. */
typedef struct {
  Lanes freed;        /* by the steps that issue */
  PortCounts unbound; /* how many of them were bound to each port */
  uint64_t busy;      /* ports */
  uint64_t held;      /* those of them that an earlier cycle took */
  uint64_t wheel;     /* spokes that come into use */
  uint32_t buses;     /* ports that deliver a result */
  bool issues;
} Booking;

/* A ring of the cycles to come. */
typedef struct {
  Booking *rows;
  uint64_t mask;
  bool is_used, is_spoiled;
} Calendar;

/* Finds a cycle at which the state equals an earlier one; see repeat.c. */
typedef struct {
  uint64_t seen[64]; /* a filter of the signatures met */
  Vector(int32_t) saved, current;
  uint64_t saved_signature;
  int64_t saved_cycle, saved_tail;
  int64_t patience, age; /* in checks */
  bool searching;
  bool ends_run;                       /* nothing but the period is wanted */
  int64_t period_cycles, period_steps; /* 0 until found */
  int64_t found_at;                    /* steps dispatched by then */
} Repeat;

typedef struct Observer Observer;
typedef struct StepSource StepSource;

/* Asked now and then whether to give up. */
typedef struct {
  bool (*requested)(void *context);
  void *context;
} Interrupt;

typedef struct {
  const Program *program;
  Observer *observer; /* may be null */
  StepSource *source; /* null if the program simply repeats; see source.h */
  Interrupt interrupt;

  int64_t now;
  int64_t skipped_cycles;
  int64_t head, tail; /* counts of steps retired and dispatched */
  int64_t total;      /* steps to run, less those skipped */
  int64_t timed;      /* steps whose time is wanted: all, unless a booked run goes on past them */
  int64_t timed_at;   /* the cycle in which the last of those retired, if the run is booked */
  int64_t decoded;    /* steps that have entered llvm-mca's micro-op queue, if there is one */
  int64_t next_poll;
  int64_t stuck_at; /* the step that seemed unable to issue at the last poll, or -1 */
  const Step *next_step;
  Vector(Entry) ring;
  uint64_t mask;

  int slots;       /* left this cycle; negative while a wide instruction carries over */
  int retire_debt; /* slots of a wide step that did not fit the last cycle */
  int credit;
  Lanes window[MAX_LANE_VECTORS];
  int64_t group_start, group_waiting; /* the latest group of loads, and those yet to issue */
  int64_t write_back, last_done;      /* the in-order pipeline's */

  /* Steps whose operands come at a known cycle, by that cycle modulo WHEEL_SIZE. */
  uint64_t wheel_used;
  Entry *wheel[WHEEL_SIZE];
  Vector(Queue) queues;
  Vector(Queue *) active; /* queues with steps in them; the first `open` may still issue */
  size_t open;

  Ports ports;
  Binding binding;
  Calendar calendar;
  Repeat repeat;

  /* The cycles at which two counts of steps had retired, for a steady state that never quite
   * repeats. */
  int64_t next_mark, last_mark, mark_cycles[2];
} Pipeline;

INLINE Entry *entry_at(const Pipeline *pipeline, int64_t position) {
  return &pipeline->ring.items[(uint64_t)position & pipeline->mask];
}

/* A rank is (position - consumers that count) * 65536 + those consumers; see queues.h. */
INLINE int64_t position_of(const Entry *entry) {
  return (entry->rank >> 16) + (entry->rank & 0xFFFF);
}

INLINE bool is_observed(const Pipeline *pipeline, Mode mode) {
  return mode == GENERAL && pipeline->observer;
}
INLINE bool is_counted(const Pipeline *pipeline, Mode mode) {
  return mode >= COUNTED_LLVM && mode != SOURCED && pipeline->observer;
}
INLINE bool is_tuned(const Pipeline *pipeline, Mode mode) {
  return mode >= GENERAL ? pipeline->program->tuned : mode == USUAL_TUNED || mode == BOOKED;
}
INLINE unsigned lane_vectors(const Pipeline *pipeline, Mode mode) {
  return mode >= GENERAL ? pipeline->program->lane_vectors : 1;
}

/* Moves on to the next step, and says whether a lap ended. */
INLINE bool fetch_next(Pipeline *pipeline) {
  const Step *step = pipeline->next_step;
  pipeline->next_step = step->next;
  pipeline->tail++;
  return step->flags & STEP_ENDS_LAP;
}

INLINE void pass_mark(Pipeline *pipeline, int64_t steps, int64_t cycle) {
  if (UNLIKELY(steps == pipeline->next_mark)) {
    pipeline->mark_cycles[steps == pipeline->last_mark] = cycle;
    pipeline->next_mark = pipeline->last_mark;
  }
}

/* The position of the oldest step that is not done with. An in-order core keeps no window. */
INLINE int64_t oldest_position(const Pipeline *pipeline) {
  return pipeline->program->model->core->in_order ? pipeline->tail : pipeline->head;
}

/* Whether the oldest step waits for nothing that time could bring: every step that has issued is
 * done, and no port is held. Some of LLVM's models ask for more ports at once than a core has. */
INLINE bool is_deadlocked(const Pipeline *pipeline) {
  if (pipeline->wheel_used || pipeline->ports.held_ports || pipeline->ports.reserved ||
      pipeline->last_done >= pipeline->now)
    return false;
  return oldest_position(pipeline) == pipeline->tail ||
         entry_at(pipeline, pipeline->head)->done == NOT_ISSUED;
}

/* Now and then, asks whether to give up and checks that the run still advances. DONE means to go
 * on, and UNSUPPORTED that the oldest step can never issue. */
INLINE Status poll_run(Pipeline *pipeline) {
  int64_t work = pipeline->now + pipeline->tail;
  if (!UNLIKELY(work >= pipeline->next_poll))
    return DONE;
  pipeline->next_poll = work + POLL_INTERVAL;
  /* One look could catch the cycle in which a long wait ends, so it takes two in a row. */
  int64_t stuck_at = is_deadlocked(pipeline) ? oldest_position(pipeline) : -1;
  if (stuck_at >= 0 && stuck_at == pipeline->stuck_at)
    return UNSUPPORTED;
  pipeline->stuck_at = stuck_at;
  const Interrupt *interrupt = &pipeline->interrupt;
  return interrupt->requested && interrupt->requested(interrupt->context) ? INTERRUPTED : DONE;
}

/* Each runs until `total` steps have retired, and leaves `now` at the last cycle. */
Status run_out_of_order(Pipeline *pipeline);
Status run_in_order(Pipeline *pipeline);

/* Whether an out-of-order run may use a calendar. If that is spoiled, the run means nothing. */
bool can_book(const Pipeline *pipeline);

/* Called between cycles, after a lap ends. Skips whole periods once the state repeats, and says
 * whether that ends the run. */
bool skip_if_repeating(Pipeline *pipeline);

#endif
