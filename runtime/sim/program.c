/* Builds programs: what LLVM's rules and ours have in common. */
#include "program.h"

#include <string.h>

/* Stands in for "no limit" where a limit is lifted; wide enough never to be the bottleneck. */
enum { WIDEST = 256, IN_ORDER_RING = 1024, RING_MARGIN = 32 };

bool program_begin(Program *program, const Model *model, const Settings *settings,
                   size_t instructions, unsigned steps_per_slot) {
  const Core *core = model->core;
  program->model = model;
  program->micro_op_queue = settings->micro_op_queue;
  program->decoder_throughput = settings->decoder_throughput;
  program->tuned = model->tuning;
  program->steps.count = program->details.count = program->demands.count = 0;
  program->edges.count = program->queue_usages.count = 0;
  if (!RESIZE(program->notes, instructions) ||
      !RESERVE(program->queue_usages, model->usage_count) ||
      !RESIZE(program->queue_of_usage, model->usage_count))
    return false;
  memset(program->queue_of_usage.items, 0xFF, model->usage_count * sizeof(uint16_t));

  /* llvm-mca's in-order pipeline takes no notice of a dispatch width. */
  program->width =
      settings->dispatch_width && !core->in_order ? settings->dispatch_width : core->width;
  program->retire_width = core->retire_width ? core->retire_width : INT16_MAX;
  if (settings->lifted & LIFT_WIDTH) {
    program->width = WIDEST;
    program->retire_width = INT16_MAX;
  }
  program->free_ports = settings->lifted & LIFT_PORTS ? ~(uint64_t)0 : settings->free_ports;
  program->credit_limit = 0;
  program->groups = 0;

  program->lane_count = 0;
  memset(program->lane_of_pool, -1, sizeof program->lane_of_pool);
  memset(program->window, 0, sizeof program->window);
  memset(program->intakes, 0, sizeof program->intakes);
  unsigned window = core->reorder_buffer * steps_per_slot;
  if (core->in_order) {
    window = IN_ORDER_RING - RING_MARGIN;
  } else if (settings->lifted & LIFT_WINDOW) {
    window = LARGEST_WINDOW;
  } else {
    program_limit(program, POOL_REORDER_BUFFER, core->reorder_buffer);
    program_limit(program, POOL_LOAD_QUEUE,
                  settings->load_queue ? settings->load_queue : core->load_queue);
    program_limit(program, POOL_STORE_QUEUE,
                  settings->store_queue ? settings->store_queue : core->store_queue);
    program_limit(program, POOL_FILE, settings->register_file_size);
    for (unsigned file = 1; file < core->file_count; file++)
      program_limit(program, POOL_FILE + file, core->file_sizes[file]);
  }
  program->ring_size = (unsigned)BIT(highest_bit(window + RING_MARGIN - 1) + 1);
  if (steps_per_slot > 1 || !program->lane_count)
    program_limit(program, POOL_STEPS, (int)program->ring_size - RING_MARGIN);
  return true;
}

void program_limit(Program *program, unsigned pool, int size) {
  if (size <= 0 || program->lane_of_pool[pool] >= 0)
    return;
  unsigned lane = program->lane_count++;
  program->lane_of_pool[pool] = (int8_t)lane;
  program->window[lane / LANES][lane % LANES] = (int16_t)smaller(size, INT16_MAX);
  program->intakes[lane / LANES][lane % LANES] = pool >= POOL_INTAKE && pool < POOL_BUFFER ? -1 : 0;
  program->lane_vectors = lane / LANES + 1;
}

bool program_reserve(Program *program, size_t steps, size_t edges) {
  return RESERVE(program->steps, steps) && RESERVE(program->details, steps) &&
         RESERVE(program->demands, steps * program->lane_vectors) && RESERVE(program->edges, edges);
}

uint16_t program_queue(Program *program, unsigned usage) {
  uint16_t *queue = &program->queue_of_usage.items[usage];
  if (*queue == UINT16_MAX) {
    *queue = (uint16_t)program->queue_usages.count;
    PUSH(program->queue_usages) = (uint16_t)usage;
    program->groups |= program->model->usages[usage].groups;
  }
  return *queue;
}

Step *program_add_step(Program *program, size_t instruction, unsigned usage, int latency) {
  Step *step = &PUSH(program->steps);
  bool instant = !latency && !program->model->usages[usage].use_count;
  *step = (Step){.first_edge = (uint32_t)program->edges.count,
                 .latency = latency,
                 .queue = program_queue(program, usage),
                 .flags = instant ? STEP_INSTANT : 0};
  PUSH(program->details) =
      (StepDetail){.instruction = (uint32_t)instruction, .usage = (uint16_t)usage};
  for (unsigned vector = 0; vector < program->lane_vectors; vector++)
    PUSH(program->demands) = (Demand){0};
  program_demand(program, POOL_STEPS, 1, 1);
  return step;
}

/* Drops the edges that a what-if run lifts. */
static void lift_edges(Program *program, const Settings *settings) {
  for (size_t at = 0; at < program->steps.count; at++) {
    Step *step = &program->steps.items[at];
    bool broken = settings->broken && settings->broken[program->details.items[at].instruction];
    Edge *edges = &program->edges.items[step->first_edge];
    unsigned kept = 0;
    for (unsigned i = 0; i < step->edge_count; i++) {
      int limit = edges[i].kind == EDGE_INTERNAL   ? 0
                  : edges[i].kind == EDGE_REGISTER ? LIFT_REGISTERS
                                                   : LIFT_MEMORY;
      bool carried = edges[i].distance > at % program->steps_per_iteration;
      if (!(settings->lifted & limit) && !(broken && carried))
        edges[kept++] = edges[i];
    }
    step->edge_count = (uint16_t)kept;
  }
}

/* Counts an edge for each step that can be its producer or, with `fill`, files it there. A step of
 * the lap reaches into the prologue on its first runs, and into the lap from then on. */
static void reverse_edge(Program *program, size_t consumer, const Edge *edge, bool fill) {
  int64_t lap_start = (int64_t)program->lap_start;
  int64_t lap = (int64_t)program->steps.count - lap_start;
  for (int64_t producer = (int64_t)consumer - edge->distance;; producer += lap) {
    if (producer >= 0) {
      uint32_t *cursor = &program->steps.items[producer].first_wake;
      if (fill)
        program->wakes.items[--*cursor] = (Wake){edge->delay, edge->distance};
      else
        ++*cursor;
    }
    if (producer >= lap_start || (int64_t)consumer < lap_start)
      return;
  }
}

static void reverse_edges(Program *program, bool fill) {
  for (size_t at = program->steps.count; at--;) {
    const Step *step = &program->steps.items[at];
    for (unsigned i = 0; i < step->edge_count; i++)
      reverse_edge(program, at, &program->edges.items[step->first_edge + i], fill);
  }
}

static int compare_wakes(const void *a, const void *b) {
  return (int)((const Wake *)a)->distance - (int)((const Wake *)b)->distance;
}

static void sort_wakes(Wake *wakes, size_t count) {
  if (count > 16) {
    qsort(wakes, count, sizeof *wakes, compare_wakes);
    return;
  }
  for (size_t i = 1; i < count; i++) {
    Wake wake = wakes[i];
    size_t at = i;
    for (; at && wakes[at - 1].distance > wake.distance; at--)
      wakes[at] = wakes[at - 1];
    wakes[at] = wake;
  }
}

/* Nearest first, so that those that wait for a step are always a prefix. */
bool program_link_consumers(Program *program) {
  if (program->has_wakes)
    return true;
  Step *steps = program->steps.items;
  reverse_edges(program, false);
  uint32_t total = 0;
  for (size_t at = 0; at < program->steps.count; at++)
    steps[at].first_wake = total += steps[at].first_wake;
  if (!RESIZE(program->wakes, total))
    return false;
  reverse_edges(program, true);
  for (size_t at = program->steps.count; at--; total = steps[at].first_wake) {
    Wake *wakes = &program->wakes.items[steps[at].first_wake];
    sort_wakes(wakes, total - steps[at].first_wake);
    steps[at].wakes = wakes;
  }
  return program->has_wakes = true;
}

bool program_finish(Program *program, const Settings *settings, size_t lap_start) {
  program->lap_start = lap_start;
  program->has_wakes = false;
  if (settings->broken || settings->lifted & (LIFT_REGISTERS | LIFT_MEMORY))
    lift_edges(program, settings);
  program->longest_distance = 0;
  program->longest_delay = 0;
  for (size_t i = 0; i < program->edges.count; i++) {
    const Edge *edge = &program->edges.items[i];
    program->longest_distance = (unsigned)larger(program->longest_distance, edge->distance);
    program->longest_delay = (int32_t)larger(program->longest_delay, edge->delay);
  }
  if (!RESERVE(program->edges, 1))
    return false;
  Step *step = program->steps.items;
  for (size_t at = 0; at < program->steps.count; at++, step++) {
    step->next = step + 1;
    step->demand = &program->demands.items[at * program->lane_vectors];
    step->edges = &program->edges.items[step->first_edge];
  }
  step[-1].next = &program->steps.items[lap_start];
  step[-1].flags |= STEP_ENDS_LAP;
  return true;
}

void program_free(Program *program) {
  free(program->steps.items);
  free(program->details.items);
  free(program->demands.items);
  free(program->edges.items);
  free(program->wakes.items);
  free(program->notes.items);
  free(program->queue_usages.items);
  free(program->queue_of_usage.items);
}
