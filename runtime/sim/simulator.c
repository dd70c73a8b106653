/* Runs a program for the iterations asked for, and finds its steady state. */
#include "simulator.h"

#include <string.h>

#include "pipeline/booking.h"

/* The steady state is the period of the pipeline's state, if that repeats within a run of standard
 * length, and otherwise the rate of retirement over the later part of that run. So it does not
 * depend on the iterations asked for. The span divides by every small period. */
enum { STANDARD_ITERATIONS = 100, WINDOWS_FILLED = 3, SPAN_UNIT = 60, END_MARGIN = 4 };

static int64_t standard_iterations(const Program *program) {
  const Core *core = program->model->core;
  if (core->in_order)
    return STANDARD_ITERATIONS;
  int64_t entries = 0;
  for (size_t i = 0; i < program->steps_per_iteration; i++)
    entries += program->steps.items[i].slots_taken;
  entries = larger(entries, (int64_t)program->notes.count);
  return larger(STANDARD_ITERATIONS, WINDOWS_FILLED * core->reorder_buffer / entries);
}

static int64_t measured_span(int64_t standard) { return standard * 3 / 5 / SPAN_UNIT * SPAN_UNIT; }

static bool reset(Pipeline *pipeline, const Program *program, int64_t iterations,
                  int64_t standard) {
  size_t queue_count = program->queue_usages.count;
  if (!RESIZE(pipeline->ring, program->ring_size) || !RESIZE(pipeline->queues, queue_count) ||
      !RESIZE(pipeline->active, queue_count + 1))
    return false;
  int64_t steps = (int64_t)program->steps_per_iteration;
  pipeline->program = program;
  pipeline->mask = program->ring_size - 1;
  pipeline->now = pipeline->skipped_cycles = pipeline->head = pipeline->tail = 0;
  pipeline->total = pipeline->timed = iterations * steps;
  pipeline->next_poll = POLL_INTERVAL;
  pipeline->stuck_at = -1;
  pipeline->next_step = program->steps.items;
  for (unsigned distance = 1; distance <= program->longest_distance; distance++) {
    Entry *before = entry_at(pipeline, -(int64_t)distance);
    before->ready = before->done = LONG_AGO;
  }

  pipeline->slots = pipeline->retire_debt = pipeline->credit = 0;
  memcpy(pipeline->window, program->window, sizeof pipeline->window);
  pipeline->group_start = -1;
  pipeline->group_waiting = pipeline->write_back = pipeline->last_done = 0;
  pipeline->wheel_used = 0;
  memset(pipeline->wheel, 0, sizeof pipeline->wheel);
  for (size_t i = 0; i < queue_count; i++)
    open_queue(&pipeline->queues.items[i], program->model, program->queue_usages.items[i]);
  pipeline->active.count = pipeline->open = 0;
  pipeline->active.items[0] = NULL;
  ports_reset(&pipeline->ports, program);
  pipeline->binding = (Binding){0};
  pipeline->calendar.is_used = false;

  Repeat *repeat = &pipeline->repeat;
  memset(repeat->seen, 0, sizeof repeat->seen);
  pipeline->decoded = 0;
  repeat->searching = !program->micro_op_queue; /* whose contents its state leaves out */
  repeat->patience = repeat->age = repeat->period_steps = 0;
  pipeline->last_mark = (standard - END_MARGIN) * steps;
  pipeline->next_mark = pipeline->last_mark - measured_span(standard) * steps;
  return true;
}

static size_t stuck_instruction(const Pipeline *pipeline) {
  int64_t oldest = oldest_position(pipeline);
  const Step *step =
      oldest < pipeline->tail ? entry_at(pipeline, oldest)->step : pipeline->next_step;
  return detail_of(pipeline->program, step)->instruction;
}

/* What a run is to find: the time of its iterations, the steady state, or both. */
typedef enum { TIME, STEADY, TIME_AND_STEADY } Aim;

static Status run(Simulator *simulator, int64_t iterations, Aim aim, Observer *observer,
                  Interrupt interrupt) {
  Pipeline *pipeline = &simulator->pipeline;
  Program *program = &simulator->program;
  pipeline->observer = observer;
  pipeline->source = NULL;
  pipeline->interrupt = interrupt;
  pipeline->repeat.ends_run = aim == STEADY;
  int64_t standard = standard_iterations(program);
  if (!reset(pipeline, program, iterations, standard) ||
      (observer && !observer_reset(observer, program)))
    return OUT_OF_MEMORY;
  Calendar *calendar = &pipeline->calendar;
  if (!calendar->is_spoiled && can_book(pipeline))
    calendar->is_used = calendar_reset(pipeline);
  /* A booked step delays no older one, so a short run is the start of the standard one. */
  if (aim == TIME_AND_STEADY && calendar->is_used && !observer)
    pipeline->total = larger(iterations, standard) * (int64_t)program->steps_per_iteration;
  if (!calendar->is_used && !program_link_consumers(program))
    return OUT_OF_MEMORY;
  Status status =
      program->model->core->in_order ? run_in_order(pipeline) : run_out_of_order(pipeline);
  if (calendar->is_used && calendar->is_spoiled)
    return run(simulator, iterations, aim, observer, interrupt);
  if (status == UNSUPPORTED)
    program->unsupported = stuck_instruction(pipeline);
  return status;
}

/* After a run that repeated in time, or was of standard length. */
static double steady_cycles(const Pipeline *pipeline) {
  const Repeat *repeat = &pipeline->repeat;
  int64_t steps = (int64_t)pipeline->program->steps_per_iteration;
  if (repeat->period_steps)
    return (double)(repeat->period_cycles * steps) / (double)repeat->period_steps;
  return (double)(pipeline->mark_cycles[1] - pipeline->mark_cycles[0]) /
         (double)measured_span(standard_iterations(pipeline->program));
}

static int64_t total_cycles(const Pipeline *pipeline) {
  int64_t last = pipeline->calendar.is_used ? pipeline->timed_at : pipeline->now;
  return last + 1 + pipeline->skipped_cycles;
}

Status simulator_time(Simulator *simulator, const Settings *settings, Observer *observer,
                      Interrupt interrupt, Outcome *outcome) {
  Status status = run(simulator, settings->iterations, TIME, observer, interrupt);
  outcome->total_cycles = total_cycles(&simulator->pipeline);
  return status;
}

Status simulator_settle(Simulator *simulator, Interrupt interrupt, Outcome *outcome) {
  Status status = run(simulator, standard_iterations(&simulator->program), STEADY, NULL, interrupt);
  if (status == DONE)
    outcome->cycles_per_iteration = steady_cycles(&simulator->pipeline);
  return status;
}

Status simulator_run(Simulator *simulator, const Settings *settings, Observer *observer,
                     Interrupt interrupt, Outcome *outcome) {
  Status status = run(simulator, settings->iterations, TIME_AND_STEADY, observer, interrupt);
  if (status != DONE)
    return status;
  const Pipeline *pipeline = &simulator->pipeline;
  outcome->total_cycles = total_cycles(pipeline);
  const Program *program = &simulator->program;
  int64_t standard = standard_iterations(program) * (int64_t)program->steps_per_iteration;
  const Repeat *repeat = &pipeline->repeat;
  if (repeat->period_steps ? repeat->found_at >= standard : pipeline->total != standard)
    return simulator_settle(simulator, interrupt, outcome);
  outcome->cycles_per_iteration = steady_cycles(pipeline);
  return DONE;
}

Status simulator_follow(Simulator *simulator, StepSource *source, Interrupt interrupt) {
  Pipeline *pipeline = &simulator->pipeline;
  Program *program = &simulator->program;
  if (!program_link_consumers(program) || !reset(pipeline, program, 1, STANDARD_ITERATIONS))
    return OUT_OF_MEMORY;
  pipeline->observer = NULL;
  pipeline->source = source;
  pipeline->interrupt = interrupt;
  pipeline->repeat.searching = false;
  pipeline->total = source->pause->position;
  source->resume_at = NOT_ISSUED;
  return program->model->core->in_order ? run_in_order(pipeline) : run_out_of_order(pipeline);
}

Status simulator_compile(Simulator *simulator, const Model *model, Code code,
                         const Settings *settings) {
  simulator->pipeline.calendar.is_spoiled = false;
  if (model->tuning)
    return tuned_build(&simulator->tuned, &simulator->program, model, code, settings);
  return llvm_build(&simulator->llvm, &simulator->program, model, code, settings);
}

void simulator_free(Simulator *simulator) {
  Pipeline *pipeline = &simulator->pipeline;
  program_free(&simulator->program);
  llvm_builder_free(&simulator->llvm);
  tuned_builder_free(&simulator->tuned);
  free(pipeline->ring.items);
  free(pipeline->calendar.rows);
  free(pipeline->queues.items);
  free(pipeline->active.items);
  free(pipeline->repeat.saved.items);
  free(pipeline->repeat.current.items);
}
