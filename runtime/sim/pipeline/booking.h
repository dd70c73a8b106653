/* A quicker way to issue, for our own rules.
 *
 * Under them the oldest ready step always goes first, so a step is held back only by older ones.
 * Their cycles are known by the time it is dispatched, so its own can be found then and there, and
 * booked in a calendar. No step waits in a queue, and none needs waking.
 *
 * A younger step can get in an older one's way in two cases: it holds a port for several cycles, or
 * it takes a result bus. When a booking meets either, the calendar is spoiled, and the run starts
 * again with the queues. That happens to few programs, and the two ways give the same results. */
#ifndef MCA_BOOKING_H
#define MCA_BOOKING_H

#include "ports.h"

INLINE Booking *booking_at(const Calendar *calendar, int64_t cycle) {
  return &calendar->rows[(uint64_t)cycle & calendar->mask];
}

/* Makes room up to `cycle`, or else spoils the calendar. */
bool extend_calendar(Pipeline *pipeline, int64_t cycle);
/* The first cycle from `cycle` on in which the queue's needs are free, when that one is not. */
int64_t first_free_cycle(Pipeline *pipeline, Queue *queue, int64_t cycle);
void book_hold(Pipeline *pipeline, unsigned port, int64_t cycle, unsigned cycles);

INLINE bool reaches(Pipeline *pipeline, int64_t cycle) {
  return !UNLIKELY((uint64_t)(cycle - pipeline->now) > pipeline->calendar.mask) ||
         extend_calendar(pipeline, cycle);
}

INLINE bool is_free_for(const Booking *row, const Queue *queue) {
  return ~row->busy & queue->needs[0] && ~row->busy & queue->needs[1];
}

INLINE void book_use(Pipeline *pipeline, Entry *entry, unsigned use, int64_t cycle) {
  const Program *program = pipeline->program;
  Calendar *calendar = &pipeline->calendar;
  uint64_t choices = entry->queue->needs[use];
  unsigned port = lowest_bit(choices), cycles = entry->queue->uses[use].cycles;
  if (choices & (choices - 1)) {
    if (UNLIKELY(!(choices &= ~booking_at(calendar, cycle)->busy)))
      return; /* its first use took every member */
    port = least_wanted(program, choices);
  }
  if (pipeline->observer)
    count_pressure(pipeline, entry, port, cycles);
  uint64_t taken = BIT(port) & ~program->free_ports;
  booking_at(calendar, cycle)->busy |= taken;
  if (UNLIKELY(cycles > 1) && taken)
    book_hold(pipeline, port, cycle, cycles);
  if (entry->step->bus_cycle && reaches(pipeline, cycle + entry->step->bus_cycle)) {
    Booking *delivery = booking_at(calendar, cycle + entry->step->bus_cycle);
    entry->bus = (uint16_t)(taken & program->model->tuning->result_buses);
    calendar->is_spoiled |= delivery->buses & entry->bus;
    delivery->buses |= entry->bus;
  }
}

/* The search for a repeat starts from a signature of the state, and the wheel is part of that. So
 * that it finds the same, this notes when the wheel would hold a step, which is once each turn. */
INLINE void book_wheel(Pipeline *pipeline, int64_t from, int64_t ready) {
  uint64_t spoke = BIT((uint64_t)ready % WHEEL_SIZE);
  *(from > pipeline->now ? &booking_at(&pipeline->calendar, from)->wheel : &pipeline->wheel_used) |=
      spoke;
  while (UNLIKELY((ready -= WHEEL_SIZE) > from))
    booking_at(&pipeline->calendar, ready)->wheel |= spoke;
}

/* Finds when the step at the tail issues, which its entry keeps as `ready`, and books its ports. */
INLINE void book(Pipeline *pipeline, Entry *entry, const Step *step) {
  int64_t now = pipeline->now, ready = now, woken = now;
  for (const Edge *edge = step->edges, *end = edge + step->edge_count; edge < end; edge++) {
    const Entry *producer = entry_at(pipeline, pipeline->tail - edge->distance);
    ready = larger(ready, producer->done + edge->delay);
    woken = larger(woken, producer->ready);
  }
  int64_t soonest = larger(woken, now + 1), cycle = larger(ready, soonest);
  entry->bus = 0;
  if (step->flags & STEP_INSTANT && ready == now && woken == now) {
    entry->ready = entry->done = now;
    pipeline->window[0] += step->demand->freed_at_issue;
    return;
  }
  if (!reaches(pipeline, cycle))
    cycle = ready = soonest = now; /* anything will do, since the run is over */
  if (ready > soonest)
    book_wheel(pipeline, woken, ready);
  Queue *queue = entry->queue;
  if (!is_free_for(booking_at(&pipeline->calendar, cycle), queue))
    cycle = first_free_cycle(pipeline, queue, cycle);
  entry->ready = cycle;
  entry->done = cycle + step->latency;
  Booking *row = booking_at(&pipeline->calendar, cycle);
  row->issues = true;
  row->freed += step->demand->freed_at_issue;
  if (step->port_choices)
    row->unbound.of[entry->port]++;
  if (queue->is_plain) {
    row->busy |= queue->needs[0] & ~ALWAYS_FREE;
    return;
  }
  for (unsigned use = 0; use < queue->use_count; use++)
    book_use(pipeline, entry, use, cycle);
}

/* In place of the issue stage: does what was booked for this cycle. */
INLINE void keep_bookings(Pipeline *pipeline) {
  Booking *row = booking_at(&pipeline->calendar, pipeline->now);
  pipeline->window[0] += row->freed;
  _Static_assert(BOUND_PORTS == 2 * LANES, "two vectors hold the counts");
  pipeline->binding.waiting.lanes[0] -= row->unbound.lanes[0];
  pipeline->binding.waiting.lanes[1] -= row->unbound.lanes[1];
  pipeline->wheel_used &= ~BIT((uint64_t)pipeline->now % WHEEL_SIZE);
  pipeline->wheel_used |= row->wheel;
  pipeline->ports.held_ports = row->held | booking_at(&pipeline->calendar, pipeline->now + 1)->held;
  *row = (Booking){0};
}

/* The first cycle after this one that has a booking, or else `limit`. */
INLINE int64_t next_booking(const Pipeline *pipeline, int64_t limit) {
  for (int64_t cycle = pipeline->now + 1; cycle < limit; cycle++) {
    const Booking *row = booking_at(&pipeline->calendar, cycle);
    if (row->issues | row->wheel | row->held | row->buses)
      return cycle;
  }
  return limit;
}

/* Starts an empty calendar, once the queues are open. False if memory is short. */
bool calendar_reset(Pipeline *pipeline);
/* Sets the releases of held ports, and the result buses, as the queues would have left them. */
void recall_ports(Pipeline *pipeline);

#endif
