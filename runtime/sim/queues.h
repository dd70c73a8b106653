/* Where steps wait once their producers have issued: in the wheel until their operands come, then
 * in the ready queue of their usage. If the first of a queue cannot issue, none of it can, so a
 * cycle looks at a few queues and not at every ready step.
 *
 * llvm-mca prefers older steps, but moves each one place ahead for every read that waits for it;
 * between equals the older wins. One integer holds all that: a rank starts at position * 65536,
 * and each such read takes 65535 from it. */
#ifndef MCA_QUEUES_H
#define MCA_QUEUES_H

#include "pipeline.h"

INLINE uint16_t slot_of(const Pipeline *pipeline, const Entry *entry) {
  return (uint16_t)(entry - pipeline->ring.items);
}

/* Links `entry` into its queue, at or ahead of the place that follows `after`. */
INLINE void link_in_order(Pipeline *pipeline, Queue *queue, Entry *entry, uint16_t after) {
  Entry *ring = pipeline->ring.items;
  while (after != NOBODY && ring[after].rank > entry->rank)
    after = ring[after].previous;
  uint16_t *from_before = after == NOBODY ? &queue->first : &ring[after].next;
  uint16_t *from_behind = *from_before == NOBODY ? &queue->last : &ring[*from_before].previous;
  entry->previous = after;
  entry->next = *from_before;
  *from_before = *from_behind = slot_of(pipeline, entry);
}

INLINE void enqueue(Pipeline *pipeline, Entry *entry) {
  Queue *queue = &pipeline->queues.items[entry->queue];
  entry->queued = true;
  if (queue->first != NOBODY) {
    link_in_order(pipeline, queue, entry, queue->last);
    return;
  }
  queue->first = queue->last = slot_of(pipeline, entry);
  entry->next = entry->previous = NOBODY;
  uint16_t *active = pipeline->active.items;
  active[pipeline->active.count++] = active[pipeline->open];
  active[pipeline->open++] = entry->queue;
}

/* Restores the order of a queue after the rank of `entry` has fallen. */
INLINE void move_ahead(Pipeline *pipeline, Entry *entry) {
  Entry *ring = pipeline->ring.items;
  if (entry->previous == NOBODY || ring[entry->previous].rank < entry->rank)
    return;
  Queue *queue = &pipeline->queues.items[entry->queue];
  ring[entry->previous].next = entry->next;
  *(entry->next == NOBODY ? &queue->last : &ring[entry->next].previous) = entry->previous;
  link_in_order(pipeline, queue, entry, entry->previous);
}

/* Files an entry that waits for no producer. `soonest` is the next cycle in which it could issue.
 */
INLINE void schedule(Pipeline *pipeline, Entry *entry, int64_t soonest) {
  if (entry->ready <= soonest) {
    enqueue(pipeline, entry);
    return;
  }
  unsigned spoke = (unsigned)entry->ready % WHEEL_SIZE;
  entry->next = pipeline->wheel[spoke];
  pipeline->wheel[spoke] = slot_of(pipeline, entry);
  pipeline->wheel_used |= BIT(spoke);
}

INLINE void turn_wheel(Pipeline *pipeline) {
  unsigned spoke = (unsigned)pipeline->now % WHEEL_SIZE;
  uint16_t slot = pipeline->wheel[spoke];
  pipeline->wheel[spoke] = NOBODY;
  pipeline->wheel_used &= ~BIT(spoke);
  while (slot != NOBODY) {
    Entry *entry = &pipeline->ring.items[slot];
    slot = entry->next;
    schedule(pipeline, entry, pipeline->now);
  }
}

/* Bit i is set if the wheel holds something for i + 1 cycles from now. */
INLINE uint64_t wheel_ahead(const Pipeline *pipeline) {
  unsigned shift = (unsigned)(pipeline->now + 1) % WHEEL_SIZE;
  return pipeline->wheel_used >> shift | pipeline->wheel_used << (-shift % WHEEL_SIZE);
}

#endif
