/* Detects that the pipeline is in a state that it has been in before, and skips ahead exactly.
 *
 * A state is everything that can affect the future, measured from the present cycle and position.
 * Writing it out costs time, so a cheap signature goes first: when one comes round again, the state
 * is saved, and it is compared whenever that signature returns. If the wait grows long the state is
 * replaced and the patience doubled, as in Brent's cycle finding. Only equal states count, so a
 * signature can waste time but never change a result. */
#include <string.h>

#include "booking.h"
#include "queues.h"
#include "sim/observe/observer.h"

enum {
  FIRST_PATIENCE = 12,
  NEWEST_STEPS = 32,
  FIXED_WORDS = 18 + 6 * MAX_RESOURCES + 2 * MAX_PORTS
};

static uint64_t signature(const Pipeline *pipeline) {
  const Program *program = pipeline->program;
  uint64_t hash = (uint64_t)(pipeline->next_step - program->steps.items) << 32 |
                  (uint32_t)(pipeline->credit * 64 + pipeline->slots);
  if (program->model->core->in_order)
    hash = mix(hash, (uint64_t)larger(0, pipeline->last_done - pipeline->now));
  else
    hash = mix(mix(hash, (uint64_t)(pipeline->tail - pipeline->head)), wheel_ahead(pipeline));
  uint64_t window[2];
  memcpy(window, &pipeline->window[0], sizeof window);
  hash = mix(mix(hash ^ hash >> 31, window[0]), window[1]);
  FOR_BITS(resource, pipeline->ports.turning) {
    const Turn *turn = &pipeline->ports.turns[resource];
    hash = mix(hash, turn->remaining * 0x10001 + (turn->skipped << 7));
  }
  if (program->tuned) {
    uint64_t bound[BOUND_PORTS / 4];
    memcpy(bound, &pipeline->binding.waiting, sizeof bound);
    for (size_t i = 0; i < sizeof bound / sizeof *bound; i++)
      hash = mix(hash ^ hash >> 31, bound[i]);
  }
  return mix(hash ^ hash >> 31, pipeline->ports.held_ports);
}

static int32_t *write_wide(int32_t *out, uint64_t value) {
  memcpy(out, &value, sizeof value);
  return out + 2;
}

static int32_t *write_ports(const Pipeline *pipeline, int32_t *out) {
  const Ports *ports = &pipeline->ports;
  FOR_BITS(resource, ports->turning)
    out = write_wide(write_wide(out, ports->turns[resource].remaining),
                     ports->turns[resource].skipped);
  out = write_wide(write_wide(out, ports->held_ports), ports->reserved);
  FOR_BITS(port, ports->held_ports)
    *out++ = (int32_t)(ports->port_release[port] - pipeline->now);
  FOR_BITS(group, ports->reserved)
    *out++ = (int32_t)(ports->group_release[group] - pipeline->now);
  *out++ = (int32_t)pipeline->binding.load_turn;
  return write_wide(out, booked_buses(pipeline));
}

/* Negative if the step has issued; otherwise its port and how long it must still wait. */
INLINE int32_t word_of(const Pipeline *pipeline, int64_t position) {
  const Entry *entry = entry_at(pipeline, position);
  int64_t now = pipeline->now;
  if (pipeline->calendar.is_used ? entry->ready <= now : entry->done != NOT_ISSUED)
    return (int32_t)~larger(0, entry->done - now + pipeline->program->longest_delay);
  return (int32_t)larger(1, entry->ready - now) * BOUND_PORTS +
         (entry->step->port_choices ? entry->port : 0);
}

/* A state ends with the newest steps, and one that differs from the saved nearly always does there.
 */
static bool ends_as_saved(const Pipeline *pipeline) {
  const int32_t *end = pipeline->repeat.saved.items + pipeline->repeat.saved.count;
  int64_t count =
      smaller(pipeline->tail - oldest_position(pipeline), (int64_t)pipeline->repeat.saved.count);
  for (int64_t back = 1; back <= smaller(count, NEWEST_STEPS); back++)
    if (end[-back] != word_of(pipeline, pipeline->tail - back))
      return false;
  return true;
}

/* Room in the window, ranks, waiting counts and queues all follow from what is written here. */
static bool write_state(Pipeline *restrict pipeline) {
  const Program *program = pipeline->program;
  int64_t now = pipeline->now, tail = pipeline->tail;
  bool in_order = program->model->core->in_order;
  int64_t head = in_order ? tail : pipeline->head;
  /* A retired step still matters if a result of it can come late. */
  int64_t first =
      in_order || program->longest_delay ? smaller(head, tail - program->longest_distance) : head;
  if (!RESIZE(pipeline->repeat.current, FIXED_WORDS + (size_t)(tail - first)))
    return false;
  int32_t *out = pipeline->repeat.current.items;
  *out++ = (int32_t)(pipeline->next_step - program->steps.items);
  *out++ = (int32_t)(tail - head);
  *out++ = (int32_t)smaller(pipeline->slots, 0);
  *out++ = pipeline->retire_debt;
  *out++ = pipeline->credit;
  *out++ =
      pipeline->group_start < 0 ? -1 : (int32_t)smaller(tail - pipeline->group_start, INT32_MAX);
  *out++ = (int32_t)larger(0, pipeline->write_back - now);
  *out++ = (int32_t)larger(0, pipeline->last_done - now);
  if (pipeline->calendar.is_used)
    recall_ports(pipeline);
  out = write_ports(pipeline, out);
  for (int64_t position = first; position < tail; position++)
    *out++ = word_of(pipeline, position);
  pipeline->repeat.current.count = (size_t)(out - pipeline->repeat.current.items);
  return true;
}

static void save_state(Pipeline *pipeline, uint64_t hash) {
  Repeat *repeat = &pipeline->repeat;
  if (!RESIZE(repeat->saved, repeat->current.count)) {
    repeat->searching = false;
    return;
  }
  memcpy(repeat->saved.items, repeat->current.items, repeat->current.count * sizeof(int32_t));
  repeat->saved_signature = hash;
  repeat->saved_cycle = pipeline->now;
  repeat->saved_tail = pipeline->tail;
  repeat->patience = repeat->patience ? 2 * repeat->patience : FIRST_PATIENCE;
  repeat->age = 0;
  if (pipeline->observer)
    observe_saved_state(pipeline);
}

/* The periods that are left out change nothing but the totals. */
static void skip(Pipeline *pipeline) {
  Repeat *repeat = &pipeline->repeat;
  repeat->searching = false;
  repeat->period_cycles = pipeline->now - repeat->saved_cycle;
  repeat->period_steps = pipeline->tail - repeat->saved_tail;
  repeat->found_at = pipeline->tail;
  pipeline->total = larger(pipeline->timed, pipeline->tail);
  if (pipeline->observer && pipeline->observer->every_cycle)
    return;
  int64_t wanted = pipeline->observer ? pipeline->observer->timeline_steps : 0;
  /* A step of the timeline must meet the same later steps as in a full run. */
  int64_t keep =
      wanted ? larger(pipeline->tail, wanted + pipeline->program->ring_size) : pipeline->tail;
  int64_t periods = larger(0, pipeline->total - keep) / repeat->period_steps;
  pipeline->total -= periods * repeat->period_steps;
  pipeline->timed -= periods * repeat->period_steps;
  pipeline->skipped_cycles = periods * repeat->period_cycles;
  if (pipeline->observer)
    observe_skip(pipeline, periods);
}

bool skip_if_repeating(Pipeline *pipeline) {
  Repeat *repeat = &pipeline->repeat;
  const Program *program = pipeline->program;
  /* Only steps of the lap may be in view, and dispatch must not have run dry. */
  if (oldest_position(pipeline) < (int64_t)program->lap_start || pipeline->tail == pipeline->total)
    return false;
  uint64_t hash = signature(pipeline);
  uint64_t *word = &repeat->seen[hash >> 58], bit = BIT(hash >> 52 & 63);
  bool seen = *word & bit;
  *word |= bit;
  bool may_match = repeat->patience && hash == repeat->saved_signature && ends_as_saved(pipeline);
  bool may_save = seen && repeat->age >= repeat->patience;
  repeat->age++;
  if (!(may_match || may_save) || !write_state(pipeline))
    return false;
  if (may_match && repeat->current.count == repeat->saved.count &&
      !memcmp(repeat->current.items, repeat->saved.items, repeat->saved.count * sizeof(int32_t)))
    skip(pipeline);
  else if (may_save)
    save_state(pipeline, hash);
  return repeat->period_steps && repeat->ends_run;
}
