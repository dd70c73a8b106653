/* Growable arrays. They keep their memory when emptied, so that a batch allocates only once. */
#ifndef MCA_VECTOR_H
#define MCA_VECTOR_H

#include <stdbool.h>
#include <stdlib.h>

#define Vector(Item)                                                                               \
  struct {                                                                                         \
    Item *items;                                                                                   \
    size_t count, capacity;                                                                        \
  }

/* Makes room for `extra` more items. False if memory is short. */
#define RESERVE(vector, extra)                                                                     \
  ((vector).count + (extra) <= (vector).capacity ||                                                \
   ((vector).items = vector_grow((vector).items, &(vector).capacity, (vector).count + (extra),     \
                                 sizeof *(vector).items),                                          \
    (vector).count + (extra) <= (vector).capacity))

/* Sets the count; the contents are unspecified. False if memory is short. */
#define RESIZE(vector, size)                                                                       \
  ((vector).count = 0, RESERVE(vector, (size) + 1) && ((vector).count = (size), true))

/* The next free item, for which room was reserved. */
#define PUSH(vector) ((vector).items[(vector).count++])

static inline void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
  size_t doubled = wanted > 2 * *capacity ? wanted : 2 * *capacity;
  void *moved = realloc(items, doubled * item_size);
  if (!moved)
    return items;
  *capacity = doubled;
  return moved;
}

#endif
