/* Blames waiting steps for pressure, and links each to what it waited for. See bottlenecks.h. */
#include "bottlenecks.h"

#include "sim/pipeline/contention.h"

#define FOR_QUEUED(entry, queue)                                                                   \
  for (const Entry *entry = (queue)->ends.next; entry != &(queue)->ends; entry = entry->next)

Bottlenecks *bottlenecks_new(const Program *program) {
  return calloc(1, sizeof(Bottlenecks) + program->notes.count * sizeof(int64_t));
}

void bottlenecks_free(Bottlenecks *bottlenecks) {
  if (bottlenecks)
    free(bottlenecks->links.items);
  free(bottlenecks);
}

/* Counts one wait of `entry`, for so many cycles, on the step at `position`. */
static void add_link(Pipeline *pipeline, const Entry *entry, int64_t position, LinkCause cause,
                     uint64_t subject, int64_t cycles) {
  Bottlenecks *found = pipeline->observer->bottlenecks;
  int64_t size = (int64_t)pipeline->program->notes.count;
  int64_t producer = position % size, consumer = position_of(entry) % size;
  int64_t *last = &found->last_links[consumer], number = *last;
  while (number && (found->links.items[number - 1].producer != producer ||
                    found->links.items[number - 1].subject != subject))
    number = found->links.items[number - 1].previous;
  if (!number) {
    if ((found->lacks_memory |= !RESERVE(found->links, 1)))
      return;
    PUSH(found->links) = (WaitLink){producer, consumer, cause, subject, .previous = *last};
    number = *last = (int64_t)found->links.count;
  }
  WaitLink *link = &found->links.items[number - 1];
  link->cost += cycles + 2 * watch_of(pipeline, entry)->blamed[cause];
  link->frequency++;
}

/* The entry at a position, unless its place in the ring was taken again. */
static const Entry *kept_entry(const Pipeline *pipeline, int64_t position) {
  bool gone = position < 0 || pipeline->tail - position >= pipeline->program->ring_size;
  return gone ? NULL : entry_at(pipeline, position);
}

static const Entry *producer_of(const Pipeline *pipeline, const Entry *entry, const Edge *edge) {
  return kept_entry(pipeline, position_of(entry) - edge->distance);
}

/* One that takes no time finishes at the end of its cycle, and any other at the start of one. */
static bool has_finished(const Pipeline *pipeline, const Entry *entry) {
  return entry->done < pipeline->now || (entry->done == pipeline->now && entry->step->latency);
}

/* Links a step to the last users of the ports that it found busy, if those are still in flight. */
static void link_ports(Pipeline *pipeline, const Entry *entry) {
  const Bottlenecks *found = pipeline->observer->bottlenecks;
  FOR_BITS(index, watch_of(pipeline, entry)->busy_resources) {
    const Resource *resource = &pipeline->program->model->resources[index];
    FOR_BITS(port, resource->members ? 0 : ports_of(resource)) {
      int64_t position = found->last_users[port].position, cycles = found->last_users[port].cycles;
      const Entry *user = cycles ? kept_entry(pipeline, position) : NULL;
      if (user && (!has_finished(pipeline, user) || watch_of(pipeline, user)->lingers))
        add_link(pipeline, entry, position, LINK_BY_RESOURCE, BIT(index), cycles);
    }
  }
}

/* A dependency costs the cycles that were left when its producer had issued and its consumer had
 * been dispatched. Of one read's producers the last to finish counts. Of the reads, llvm-mca takes
 * the last that cost anything, and a merge with an earlier write only if there is none.
 */
static void link_register(Pipeline *pipeline, const Entry *entry) {
  const Edge *edges = entry->step->edges;
  const Edge *chosen = NULL, *last = NULL;
  int64_t chosen_cost = 0, last_cost = 0, last_ready = 0;
  for (unsigned i = 0; i < entry->step->edge_count; i++) {
    const Entry *producer = producer_of(pipeline, entry, &edges[i]);
    if (edges[i].kind == EDGE_REGISTER && producer) {
      bool merge = edges[i].operand == UINT8_MAX;
      int64_t ready = producer->done + (merge ? 0 : edges[i].delay);
      int64_t cost = ready - larger(producer->done - producer->step->latency,
                                    watch_of(pipeline, entry)->dispatched);
      if (cost > 0 && (!last || ready > last_ready)) {
        last = &edges[i];
        last_cost = cost;
        last_ready = ready;
      }
    }
    if (!last || (i + 1 < entry->step->edge_count && edges[i + 1].kind == EDGE_REGISTER &&
                  edges[i + 1].operand == edges[i].operand))
      continue;
    if (!chosen || last->operand != UINT8_MAX || chosen->operand == UINT8_MAX) {
      chosen = last;
      chosen_cost = last_cost;
    }
    last = NULL;
  }
  if (chosen)
    add_link(pipeline, entry, position_of(entry) - chosen->distance, LINK_BY_REGISTER, chosen->reg,
             chosen_cost);
}

static bool carries_data(const Edge *edge) {
  return edge->kind == EDGE_MEMORY || edge->kind == EDGE_LOAD_GROUP;
}

/* The cost counts from when every memory predecessor had issued. */
static void link_memory(Pipeline *pipeline, const Entry *entry) {
  const Edge *edge = entry->step->edges;
  int64_t since = watch_of(pipeline, entry)->dispatched, done = LONG_AGO, blocker = 0;
  for (const Edge *end = edge + entry->step->edge_count; edge < end; edge++) {
    const Entry *producer = producer_of(pipeline, entry, edge);
    if (edge->kind == EDGE_REGISTER || !producer)
      continue;
    since = larger(since, producer->done - producer->step->latency);
    if (carries_data(edge) && producer->done > done) {
      done = producer->done;
      blocker = position_of(producer);
    }
  }
  if (done > since)
    add_link(pipeline, entry, blocker, LINK_BY_MEMORY, 0, done - since);
}

static int64_t scheduled_micro_ops(const Pipeline *pipeline, const Entry *entry) {
  bool is_eliminated = detail_of(pipeline->program, entry->step)->move & MOVE_ELIMINATED;
  return is_eliminated ? 0 : entry->step->slots_taken;
}

void note_dispatch(Pipeline *pipeline, const Entry *entry) {
  pipeline->observer->bottlenecks->growth += scheduled_micro_ops(pipeline, entry);
}

void note_issue(Pipeline *pipeline, const Entry *entry) {
  Bottlenecks *found = pipeline->observer->bottlenecks;
  found->growth -= scheduled_micro_ops(pipeline, entry);
  if (found->has_ended || pipeline->program->model->core->in_order)
    return;
  link_ports(pipeline, entry);
  link_register(pipeline, entry);
  link_memory(pipeline, entry);
  /* llvm-mca stops looking here, though earlier steps may yet issue. */
  found->has_ended = position_of(entry) == pipeline->total - 1;
}

void note_port(Pipeline *pipeline, const Entry *entry, unsigned port, unsigned cycles) {
  Bottlenecks *found = pipeline->observer->bottlenecks;
  found->last_users[port].position = position_of(entry);
  found->last_users[port].cycles = cycles;
}

void note_refused(Pipeline *pipeline) {
  Bottlenecks *found = pipeline->observer->bottlenecks;
  found->busy_resources = 0;
  for (size_t i = 0; i < pipeline->active.count; i++) {
    const Queue *queue = pipeline->active.items[i];
    uint64_t busy = busy_resources(pipeline, queue->usage);
    found->busy_resources |= busy;
    FOR_QUEUED(entry, queue)
      watch_of(pipeline, entry)->busy_resources = busy;
  }
  const Entry *newest = entry_at(pipeline, pipeline->tail - 1);
  if (pipeline->slots < 0 && has_finished(pipeline, newest))
    watch_of(pipeline, newest)->lingers = true;
}

static bool still_waits(const Pipeline *pipeline, const Entry *entry, bool for_memory) {
  const Edge *edge = entry->step->edges;
  bool any_memory = false;
  for (const Edge *end = edge + entry->step->edge_count; edge < end; edge++) {
    const Entry *producer = producer_of(pipeline, entry, edge);
    if (!producer || producer->done + edge->delay <= pipeline->now)
      continue;
    any_memory |= carries_data(edge);
    if (carries_data(edge) == for_memory)
      return true;
  }
  return !for_memory && !any_memory; /* a late read; see ready_by_special_rules */
}

/* Blames the steps that only results hold back, which are in the wheel. Returns a bit for each
 * cause. */
static uint64_t blame_results(Pipeline *pipeline) {
  uint64_t causes = 0;
  FOR_BITS(spoke, pipeline->wheel_used)
    for (const Entry *entry = pipeline->wheel[spoke]; entry; entry = entry->next) {
      Watch *watch = watch_of(pipeline, entry);
      if (watch->dispatched == pipeline->now || busy_resources(pipeline, entry->queue->usage))
        continue;
      for (LinkCause cause = LINK_BY_REGISTER; cause <= LINK_BY_MEMORY; cause++)
        if (still_waits(pipeline, entry, cause == LINK_BY_MEMORY)) {
          watch->blamed[cause]++;
          causes |= BIT(cause);
        }
    }
  return causes;
}

static void blame_ports(Pipeline *pipeline) {
  Bottlenecks *found = pipeline->observer->bottlenecks;
  FOR_BITS(resource, found->busy_resources)
    found->cycles_by_resource[resource]++;
  for (size_t i = 0; i < pipeline->active.count; i++)
    FOR_QUEUED(entry, pipeline->active.items[i]) {
      Watch *watch = watch_of(pipeline, entry);
      watch->blamed[LINK_BY_RESOURCE] += watch->busy_resources != 0;
    }
}

void count_pressed_cycle(Bottlenecks *bottlenecks, bool resources, bool registers, bool memory) {
  PressedCycles *cycles = &bottlenecks->cycles;
  cycles->pressure += resources || registers || memory;
  cycles->resources += resources;
  cycles->data += registers || memory;
  cycles->registers += registers;
  cycles->memory += memory;
}

void note_pressure(Pipeline *pipeline) {
  Bottlenecks *found = pipeline->observer->bottlenecks;
  if (pipeline->observer->scheduler_full || found->growth > 0) {
    blame_ports(pipeline);
    uint64_t causes = blame_results(pipeline);
    count_pressed_cycle(found, found->busy_resources, causes & BIT(LINK_BY_REGISTER),
                        causes & BIT(LINK_BY_MEMORY));
  }
  found->growth = 0;
}
