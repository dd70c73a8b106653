/* Execution ports: whether a usage can issue, and which ports it then takes. A group's members, and
 * a unit's ports, take turns from the highest down. */
#ifndef MCA_PORTS_H
#define MCA_PORTS_H

#include "observer.h"

INLINE uint64_t ports_of(const Resource *unit) {
  return (BIT(unit->port_count) - 1) << unit->first_port;
}

INLINE void start_round(Turn *turn, uint64_t all) {
  turn->remaining = all ^ turn->skipped;
  turn->skipped = 0;
}

INLINE unsigned take_turn(Turn *turn, uint64_t all, uint64_t free) {
  if (!(free & turn->remaining)) {
    start_round(turn, all);
    if (!(free & turn->remaining))
      turn->remaining = all;
  }
  unsigned chosen = highest_bit(free & turn->remaining);
  turn->remaining &= BIT(chosen) | (BIT(chosen) - 1);
  return chosen;
}

/* One that is used after its turn has passed misses the next round. */
INLINE void note_use(Turn *turn, uint64_t all, uint64_t used) {
  if (used > turn->remaining) {
    turn->skipped |= used;
    return;
  }
  turn->remaining &= ~used;
  if (!turn->remaining)
    start_round(turn, all);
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
  ports->free_units = ports->all_units;
  if (ports->held_ports | ports->reserved)
    release_held_ports(pipeline);
}

/* The resources that keep `usage` from issuing; 0 if it can. */
uint64_t busy_resources(const Pipeline *pipeline, const Usage *usage);

INLINE bool can_issue(const Pipeline *pipeline, const Usage *usage) {
  const Model *model = pipeline->program->model;
  uint64_t free = pipeline->ports.free_units;
  if (usage->units & ~free)
    return false;
  const Use *use = &model->uses[usage->first_use];
  for (unsigned i = 0; i < usage->use_count; i++) {
    uint64_t members = model->resources[use[i].resource].members;
    if (!members || !use[i].members_needed)
      continue;
    members &= free;
    for (unsigned needed = use[i].members_needed; needed > 1; needed--)
      members &= members - 1;
    if (!members)
      return false;
  }
  return !(usage->overlapping || pipeline->ports.reserved) || !busy_resources(pipeline, usage);
}

INLINE void take_use(Pipeline *pipeline, const Entry *entry, const Use *use, bool observed) {
  const Program *program = pipeline->program;
  const Resource *resources = program->model->resources;
  Ports *ports = &pipeline->ports;
  unsigned index = use->resource;
  uint64_t members = resources[index].members;
  if (members) {
    if (UNLIKELY(!use->members_needed)) {
      if (~program->free_ports) {
        ports->reserved |= BIT(index);
        ports->group_release[index] = pipeline->now + use->cycles;
      }
      return;
    }
    if (UNLIKELY(!(members & ports->free_units)))
      return; /* its earlier uses took every member */
    index = program->tuned ? least_wanted(program, members & ports->free_units)
                           : take_turn(&ports->turns[index], members, members & ports->free_units);
  }

  const Resource *unit = &resources[index];
  unsigned port = unit->first_port;
  uint64_t siblings = 0;
  if (unit->port_count > 1) {
    uint64_t all = ports_of(unit);
    if (UNLIKELY(!(all & ~ports->busy_ports)))
      return;
    port = take_turn(&ports->turns[index], all, all & ~ports->busy_ports);
    note_use(&ports->turns[index], all, BIT(port));
    siblings = all & ~BIT(port);
  }
  if (observed)
    observe_port(pipeline, entry, port, use->cycles);
  if (!UNLIKELY(program->free_ports & BIT(port))) {
    ports->busy_ports |= BIT(port);
    if (use->cycles > 1) {
      ports->held_ports |= BIT(port);
      ports->port_release[port] = pipeline->now + use->cycles;
    }
    if (siblings & ~ports->busy_ports)
      return;
    ports->free_units &= ~BIT(index);
  }
  FOR_BITS(group, unit->groups & ports->turning)
    note_use(&ports->turns[group], resources[group].members, BIT(index));
}

void take_overlapping(Pipeline *pipeline, const Entry *entry, const Usage *usage);

INLINE void take_ports(Pipeline *pipeline, const Entry *entry, const Usage *usage, bool observed) {
  if (UNLIKELY(usage->overlapping)) {
    take_overlapping(pipeline, entry, usage);
    return;
  }
  const Use *use = &pipeline->program->model->uses[usage->first_use];
  for (const Use *end = use + usage->use_count; use < end; use++)
    take_use(pipeline, entry, use, observed);
}

#endif
