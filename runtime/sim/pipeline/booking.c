/* The less common cases of booking.h. */
#include "booking.h"

/* A full window of ordinary steps books some hundred cycles ahead. Far beyond that the calendar is
 * mostly empty, and the queues are quicker. */
enum { FIRST_ROWS = 128, MOST_ROWS = 1 << 14 };

bool calendar_reset(Pipeline *pipeline) {
  const Program *program = pipeline->program;
  bool has_extras =
      pipeline->observer || program->free_ports || program->model->tuning->result_buses;
  for (size_t i = 0; i < pipeline->queues.count; i++) {
    Queue *queue = &pipeline->queues.items[i];
    queue->full_from = queue->full_until = 0;
    queue->is_plain =
        !queue->use_count || (!has_extras && queue->use_count == 1 &&
                              count_bits(queue->needs[0]) == 1 && queue->uses->cycles <= 1);
  }
  Calendar *calendar = &pipeline->calendar;
  free(calendar->rows);
  *calendar = (Calendar){.rows = calloc(FIRST_ROWS, sizeof(Booking)), .mask = FIRST_ROWS - 1};
  return calendar->rows;
}

bool extend_calendar(Pipeline *pipeline, int64_t cycle) {
  Calendar *calendar = &pipeline->calendar;
  uint64_t count = BIT(highest_bit((uint64_t)(cycle - pipeline->now)) + 1);
  Booking *rows = count <= MOST_ROWS ? calloc(count, sizeof *rows) : NULL;
  if (!rows) {
    calendar->is_spoiled = true;
    return false;
  }
  for (uint64_t ahead = 0; ahead <= calendar->mask; ahead++) {
    int64_t at = pipeline->now + (int64_t)ahead;
    rows[(uint64_t)at & (count - 1)] = *booking_at(calendar, at);
  }
  free(calendar->rows);
  calendar->rows = rows;
  calendar->mask = count - 1;
  return true;
}

/* A busy port has a long stretch of full cycles, which each queue remembers so as to skip it. */
int64_t first_free_cycle(Pipeline *pipeline, Queue *queue, int64_t cycle) {
  int64_t from = cycle;
  do {
    cycle = cycle + 1 >= queue->full_from ? larger(cycle + 1, queue->full_until) : cycle + 1;
    if (!reaches(pipeline, cycle))
      return from;
  } while (!is_free_for(booking_at(&pipeline->calendar, cycle), queue));
  bool joins = from <= queue->full_until && cycle >= queue->full_from;
  if (joins || cycle - from > queue->full_until - larger(queue->full_from, pipeline->now)) {
    queue->full_from = joins ? smaller(from, queue->full_from) : from;
    queue->full_until = cycle;
  }
  return cycle;
}

void book_hold(Pipeline *pipeline, unsigned port, int64_t cycle, unsigned cycles) {
  Calendar *calendar = &pipeline->calendar;
  if (!reaches(pipeline, cycle + cycles))
    return;
  while (--cycles) {
    Booking *row = booking_at(calendar, ++cycle);
    calendar->is_spoiled |= row->busy >> port & 1;
    row->busy |= BIT(port);
    row->held |= BIT(port);
  }
}

void recall_ports(Pipeline *pipeline) {
  Ports *ports = &pipeline->ports;
  int64_t now = pipeline->now;
  FOR_BITS(port, ports->held_ports) {
    int64_t release = now + 1;
    while (booking_at(&pipeline->calendar, release)->held & BIT(port))
      release++;
    ports->port_release[port] = release;
  }
  ports->buses = 0;
  ports->buses_from = now;
  if (!pipeline->program->model->tuning->result_buses)
    return;
  for (int64_t position = pipeline->head; position < pipeline->tail; position++) {
    const Entry *entry = entry_at(pipeline, position);
    int64_t ahead = entry->ready + entry->step->bus_cycle - now;
    if (entry->ready <= now && ahead > 0)
      ports->buses |= (uint64_t)entry->bus << (ahead - 1) * BUS_PORTS;
  }
}
