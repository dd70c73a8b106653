/* The less common cases of ports.h: ports held for many cycles, and groups that overlap. */
#include "ports.h"

void ports_reset(Ports *ports, const Program *program) {
  const Model *model = program->model;
  ports->all_units = ports->held_ports = ports->reserved = ports->buses = 0;
  ports->buses_from = 0;
  ports->turning = program->tuned ? 0 : program->groups;
  for (unsigned index = 0; index < model->resource_count; index++) {
    const Resource *resource = &model->resources[index];
    uint64_t all = resource->members ? resource->members : ports_of(resource);
    ports->turns[index] = (Turn){.all = all, .remaining = all};
    ports->watchers[index] = program->tuned ? 0 : resource->groups & program->groups;
    if (resource->members)
      continue;
    ports->all_units |= BIT(index);
    ports->turning |= resource->port_count > 1 ? BIT(index) : 0;
    FOR_BITS(port, ports_of(resource))
      ports->unit_of_port[port] = (uint8_t)index;
  }
}

void open_queue(Queue *queue, const Model *model, unsigned usage) {
  queue->ends = (Entry){.rank = INT64_MIN, .next = &queue->ends, .previous = &queue->ends};
  queue->usage = &model->usages[usage];
  queue->uses = &model->uses[queue->usage->first_use];
  queue->use_count = queue->usage->use_count;
  queue->overlapping = queue->usage->overlapping;
  queue->quick = !queue->usage->overlapping && queue->usage->use_count <= QUICK_NEEDS;
  for (unsigned i = 0; i < QUICK_NEEDS; i++) {
    queue->needs[i] = ALWAYS_FREE;
    if (i >= queue->usage->use_count || !queue->uses[i].members_needed)
      continue;
    uint64_t members = model->resources[queue->uses[i].resource].members;
    queue->needs[i] = members ? members : BIT(queue->uses[i].resource);
    queue->quick &= queue->uses[i].members_needed == 1;
  }
}

bool take_one_of_many(Pipeline *pipeline, const Entry *entry, unsigned unit, unsigned cycles) {
  Turn *turn = &pipeline->ports.turns[unit];
  uint64_t free = turn->all & ~pipeline->ports.busy_ports;
  if (!free)
    return false;
  unsigned port = take_turn(turn, free);
  note_use(turn, BIT(port));
  return hold_port(pipeline, entry, port, cycles, GENERAL) && free == BIT(port);
}

void release_held_ports(Pipeline *pipeline) {
  const Resource *resources = pipeline->program->model->resources;
  Ports *ports = &pipeline->ports;
  FOR_BITS(group, ports->reserved)
    if (ports->group_release[group] <= pipeline->now)
      ports->reserved &= ~BIT(group);
  FOR_BITS(port, ports->held_ports) {
    if (ports->port_release[port] <= pipeline->now) {
      ports->held_ports &= ~BIT(port);
      continue;
    }
    unsigned unit = ports->unit_of_port[port];
    ports->busy_ports |= BIT(port);
    if (!(ports_of(&resources[unit]) & ~ports->busy_ports))
      ports->free_units &= ~BIT(unit);
  }
}

static unsigned free_members(const Pipeline *pipeline, const Use *use) {
  return count_bits(pipeline->program->model->resources[use->resource].members &
                    pipeline->ports.free_units);
}

/* Groups with the least choice choose first. */
void take_overlapping(Pipeline *pipeline, const Entry *entry, const Usage *usage) {
  const Use *uses = &pipeline->program->model->uses[usage->first_use];
  const Use *left[MAX_RESOURCES];
  unsigned count = 0;
  for (unsigned i = 0; i < usage->use_count; i++)
    if (uses[i].members_needed && free_members(pipeline, &uses[i]) > 1)
      left[count++] = &uses[i];
    else
      take_use(pipeline, entry, &uses[i], GENERAL);

  while (count) {
    unsigned keys[MAX_RESOURCES];
    for (unsigned i = 0; i < count; i++) {
      const Use *use = left[i];
      unsigned key = free_members(pipeline, use) * MAX_RESOURCES + use->resource, at = i;
      for (; at && keys[at - 1] > key; at--) {
        keys[at] = keys[at - 1];
        left[at] = left[at - 1];
      }
      keys[at] = key;
      left[at] = use;
    }
    unsigned kept = 0;
    for (unsigned i = 0; i < count; i++)
      if (!i || free_members(pipeline, left[i]) == 1)
        take_use(pipeline, entry, left[i], GENERAL);
      else
        left[kept++] = left[i];
    count = kept;
  }
}
