/* Execution ports: whether a usage can issue, and which ports it then takes. A group's members, and
 * a unit's ports, take turns from the highest down. */
#ifndef MCA_PORTS_H
#define MCA_PORTS_H

#include "contention.h"
#include "sim/observe/observer.h"

/* A unit that no model has, for the needs that a queue does not have. */
#define ALWAYS_FREE BIT(MAX_RESOURCES - 1)

INLINE unsigned take_turn(Turn *turn, uint64_t free) {
  uint64_t remaining = turn->remaining;
  if (!(free & remaining)) {
    remaining = turn->all ^ turn->skipped;
    remaining = free & remaining ? remaining : turn->all;
    turn->skipped = 0;
  }
  unsigned chosen = highest_bit(free & remaining);
  turn->remaining = remaining & (((uint64_t)2 << chosen) - 1);
  return chosen;
}

/* One that is used after its turn has passed misses the next round. This has no branches, since
 * they would follow no short pattern. */
INLINE void note_use(Turn *turn, uint64_t used) {
  uint64_t skipped = turn->skipped | (used > turn->remaining ? used : 0);
  uint64_t round_ends = -(uint64_t)(used == turn->remaining);
  turn->remaining = (turn->remaining & ~used) | (round_ends & (turn->all ^ skipped));
  turn->skipped = skipped & ~round_ends;
}

/* Under our rules a micro-op that is free to choose leaves the ports that others need most. */
INLINE unsigned least_wanted(const Program *program, uint64_t free) {
  int64_t least = INT64_MAX;
  FOR_BITS(port, free)
    least = smaller(least, (int64_t)program->port_demand[port] * MAX_PORTS + (int64_t)port);
  return (unsigned)least % MAX_PORTS;
}

void ports_reset(Ports *ports, const Program *program);
void release_held_ports(Pipeline *pipeline);

INLINE void release_ports(Pipeline *pipeline) {
  Ports *ports = &pipeline->ports;
  ports->busy_ports = 0;
  ports->free_units = ports->all_units | ALWAYS_FREE;
  if (ports->held_ports | ports->reserved)
    release_held_ports(pipeline);
}

/* A byte for each cycle after this one, with a bit for each port whose result bus is then taken. */
INLINE uint64_t booked_buses(const Pipeline *pipeline) {
  int64_t passed = pipeline->now - pipeline->ports.buses_from;
  return passed < BUS_HORIZON ? pipeline->ports.buses >> passed * BUS_PORTS : 0;
}

/* The ports on which `step` would finish in the same cycle as an earlier step. */
INLINE uint64_t clashing_ports(const Pipeline *pipeline, const Step *step) {
  return booked_buses(pipeline) >> (step->bus_cycle - 1) * BUS_PORTS & (BIT(BUS_PORTS) - 1);
}

INLINE void book_bus(Pipeline *pipeline, const Step *step, unsigned port) {
  const Program *program = pipeline->program;
  uint64_t bus = BIT(port) & program->model->tuning->result_buses & ~program->free_ports;
  pipeline->ports.buses = booked_buses(pipeline) | bus << (step->bus_cycle - 1) * BUS_PORTS;
  pipeline->ports.buses_from = pipeline->now;
}

void open_queue(Queue *queue, const Model *model, unsigned usage);

/* The first test of `can_issue`. Once it fails, it does so for the rest of the cycle. */
INLINE bool has_free_units(const Pipeline *pipeline, const Queue *queue) {
  return pipeline->ports.free_units & queue->needs[0] &&
         pipeline->ports.free_units & queue->needs[1];
}

INLINE bool can_issue(const Pipeline *pipeline, const Queue *queue, Mode mode) {
  uint64_t free = pipeline->ports.free_units;
  if (!has_free_units(pipeline, queue))
    return false;
  if (is_tuned(pipeline, mode))
    return true;
  if (queue->quick && !pipeline->ports.reserved)
    return free & queue->needs[2] && free & queue->needs[3];
  return !busy_resources(pipeline, queue->usage);
}

/* Whether every free port of the queue would deliver its first step's result with another's. */
INLINE bool lacks_result_bus(const Pipeline *pipeline, const Queue *queue, Mode mode) {
  const Step *step = queue->ends.next->step;
  return is_tuned(pipeline, mode) && step->bus_cycle &&
         !(queue->needs[0] & pipeline->ports.free_units & ~clashing_ports(pipeline, step));
}

/* Takes a port of a unit that has several, and says whether that was its last. */
bool take_one_of_many(Pipeline *pipeline, const Entry *entry, unsigned unit, unsigned cycles);

/* False if the port stays free all the same. */
INLINE bool hold_port(Pipeline *pipeline, const Entry *entry, unsigned port, unsigned cycles,
                      Mode mode) {
  Ports *ports = &pipeline->ports;
  if (is_counted(pipeline, mode))
    count_pressure(pipeline, entry, port, cycles);
  if (is_observed(pipeline, mode))
    observe_port(pipeline, entry, port, cycles);
  if (mode >= COUNTED_LLVM && pipeline->program->free_ports & BIT(port))
    return false;
  if (!is_tuned(pipeline, mode))
    ports->busy_ports |= BIT(port);
  if (UNLIKELY(cycles > 1)) {
    ports->held_ports |= BIT(port);
    ports->port_release[port] = pipeline->now + cycles;
  }
  return true;
}

/* Under our rules every unit is one port, and a micro-op takes one or two of them. */
INLINE void take_tuned_use(Pipeline *pipeline, const Entry *entry, unsigned use, Mode mode) {
  const Queue *queue = entry->queue;
  const Step *step = entry->step;
  uint64_t choices = queue->needs[use];
  unsigned port = lowest_bit(choices);
  if (choices & (choices - 1)) {
    choices &= pipeline->ports.free_units;
    if (step->bus_cycle)
      choices &= ~clashing_ports(pipeline, step);
    if (UNLIKELY(!choices))
      return; /* its first use took every member */
    port = least_wanted(pipeline->program, choices);
  }
  if (step->bus_cycle)
    book_bus(pipeline, step, port);
  if (hold_port(pipeline, entry, port, queue->uses[use].cycles, mode))
    pipeline->ports.free_units &= ~BIT(port);
}

INLINE void take_use(Pipeline *pipeline, const Entry *entry, const Use *use, Mode mode) {
  Ports *ports = &pipeline->ports;
  unsigned index = use->resource;
  if (!(ports->all_units & BIT(index))) {
    uint64_t free = ports->turns[index].all & ports->free_units;
    if (UNLIKELY(!use->members_needed)) {
      ports->reserved |= ~pipeline->program->free_ports ? BIT(index) : 0;
      ports->group_release[index] = pipeline->now + use->cycles;
      return;
    }
    if (UNLIKELY(!free))
      return; /* its earlier uses took every member */
    index = take_turn(&ports->turns[index], free);
  }
  if (ports->turning & BIT(index)
          ? take_one_of_many(pipeline, entry, index, use->cycles)
          : hold_port(pipeline, entry, lowest_bit(ports->turns[index].all), use->cycles, mode))
    ports->free_units &= ~BIT(index);
  else if (ports->turning & BIT(index))
    return;
  FOR_BITS(group, ports->watchers[index])
    note_use(&ports->turns[group], BIT(index));
}

void take_overlapping(Pipeline *pipeline, const Entry *entry, const Usage *usage);

INLINE void take_ports(Pipeline *pipeline, const Entry *entry, Mode mode) {
  const Queue *queue = entry->queue;
  if (is_tuned(pipeline, mode)) {
    if (queue->use_count)
      take_tuned_use(pipeline, entry, 0, mode);
    if (UNLIKELY(queue->use_count > 1))
      take_tuned_use(pipeline, entry, 1, mode);
    return;
  }
  if (UNLIKELY(queue->overlapping)) {
    take_overlapping(pipeline, entry, queue->usage);
    return;
  }
  const Use *use = queue->uses;
  for (unsigned left = queue->use_count; left; left--, use++)
    take_use(pipeline, entry, use, mode);
}

#endif
