/* A figure for a whole cycle is added in when a later cycle first touches it, so idle ones are
 * free. */
#include "statistics.h"

Statistics *statistics_new(void) { return calloc(1, sizeof(Statistics)); }

void statistics_free(Statistics *statistics) {
  if (!statistics)
    return;
  free(statistics->dispatched.cycles.items);
  free(statistics->issued.cycles.items);
  free(statistics->retired.cycles.items);
  free(statistics);
}

static void add(Statistics *statistics, Histogram *histogram, int64_t cycle, int64_t amount) {
  if (cycle != histogram->count_at && histogram->count) {
    size_t count = (size_t)histogram->count;
    while (histogram->cycles.count <= count && RESERVE(histogram->cycles, 1))
      PUSH(histogram->cycles) = 0;
    if (count < histogram->cycles.count)
      histogram->cycles.items[count]++;
    else
      statistics->lacks_memory = true;
    histogram->count = 0;
  }
  histogram->count_at = cycle;
  histogram->count += amount;
}

static void fill(Fullness *buffer, int64_t cycle, int64_t change) {
  if (cycle != buffer->since) {
    buffer->most = larger(buffer->most, buffer->entries);
    buffer->sum += buffer->entries * (cycle - buffer->since);
    buffer->since = cycle;
  }
  buffer->entries += change;
}

static const Note *note_of(const Pipeline *pipeline, const Entry *entry) {
  return &pipeline->program->notes.items[detail_of(pipeline->program, entry->step)->instruction];
}

static void fill_schedulers(Pipeline *pipeline, const Entry *entry, int64_t change) {
  const Model *model = pipeline->program->model;
  Fullness *buffers = &pipeline->observer->statistics->buffers[BUFFER_RESOURCES];
  if (!model->core->in_order)
    FOR_BITS(resource, detail_of(pipeline->program, entry->step)->buffers)
      fill(&buffers[model->resources[resource].id], pipeline->now, change);
}

/* An entry of these is held until execution ends, not just until issue. */
static void fill_memory_queues(Pipeline *pipeline, const Entry *entry, int64_t change) {
  Fullness *buffers = pipeline->observer->statistics->buffers;
  if (note_of(pipeline, entry)->flags & OPCODE_LOADS)
    fill(&buffers[BUFFER_LOADS], pipeline->now, change);
  if (note_of(pipeline, entry)->flags & OPCODE_STORES)
    fill(&buffers[BUFFER_STORES], pipeline->now, change);
}

static void count_move(FileUse *file, int64_t cycle, unsigned move) {
  int moves = move & MOVE_SWAP ? 2 : 1, eliminated = move & MOVE_ELIMINATED ? moves : 0;
  file->moves += moves;
  file->zero_moves += move & MOVE_OF_ZERO ? moves : 0;
  file->eliminated_moves += eliminated;
  file->eliminated_then = (cycle == file->last_move_cycle ? file->eliminated_then : 0) + eliminated;
  file->last_move_cycle = cycle;
  file->most_eliminated = larger(file->most_eliminated, file->eliminated_then);
}

void count_micro_ops(Pipeline *pipeline, int64_t micro_ops) {
  Statistics *statistics = pipeline->observer->statistics;
  add(statistics, &statistics->dispatched, pipeline->now, micro_ops);
  fill(&statistics->buffers[BUFFER_REORDER], pipeline->now, micro_ops);
}

void count_dispatch(Pipeline *pipeline, const Entry *entry) {
  const Program *program = pipeline->program;
  const StepDetail *detail = detail_of(program, entry->step);
  FileUse *files = pipeline->observer->statistics->files;
  int64_t micro_ops = entry->step->slots_taken;
  count_micro_ops(pipeline,
                  program->model->core->in_order ? micro_ops : smaller(micro_ops, program->width));
  for (int i = 0; i < MAX_REGISTER_FILES; i++) {
    files[i].mappings += detail->registers[i];
    files[i].live += detail->registers[i];
    files[i].most_mappings = larger(files[i].most_mappings, files[i].live);
  }
  if (detail->move)
    count_move(&files[detail->move_file], pipeline->now, detail->move);
  fill_schedulers(pipeline, entry, 1);
  fill_memory_queues(pipeline, entry, 1);
}

void count_issue(Pipeline *pipeline, const Entry *entry) {
  Statistics *statistics = pipeline->observer->statistics;
  fill_schedulers(pipeline, entry, -1);
  add(statistics, &statistics->issued, pipeline->now, note_of(pipeline, entry)->micro_ops);
}

void count_finish(Pipeline *pipeline, const Entry *entry) {
  fill_memory_queues(pipeline, entry, -1);
}

void count_retire(Pipeline *pipeline, const Entry *entry) {
  Statistics *statistics = pipeline->observer->statistics;
  add(statistics, &statistics->retired, pipeline->now, 1);
  fill(&statistics->buffers[BUFFER_REORDER], pipeline->now, -note_of(pipeline, entry)->micro_ops);
  for (int i = 0; i < MAX_REGISTER_FILES; i++)
    statistics->files[i].live -= detail_of(pipeline->program, entry->step)->registers[i];
}

bool statistics_close(Statistics *statistics, int64_t cycles) {
  add(statistics, &statistics->dispatched, cycles, 0);
  add(statistics, &statistics->issued, cycles, 0);
  add(statistics, &statistics->retired, cycles, 0);
  for (size_t i = 0; i < sizeof statistics->buffers / sizeof *statistics->buffers; i++)
    fill(&statistics->buffers[i], cycles, 0);
  return !statistics->lacks_memory;
}
