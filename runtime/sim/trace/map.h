/* A hash table that numbers 64-bit keys in the order in which they are first met. */
#ifndef MCA_TRACE_MAP_H
#define MCA_TRACE_MAP_H

#include "bits.h"
#include "vector.h"

typedef struct {
  uint64_t key;
  uint32_t after; /* one more than the key's number; 0 in a free slot */
} MapSlot;

typedef struct {
  MapSlot *slots;
  size_t count;
  unsigned bits;
} Map;

INLINE MapSlot *map_slot(const Map *map, uint64_t key) {
  size_t at = mix(key, 0) >> (64 - map->bits);
  while (map->slots[at].after && map->slots[at].key != key)
    at = (at + 1) & (BIT(map->bits) - 1);
  return &map->slots[at];
}

static inline bool map_grow(Map *map) {
  Map grown = {.count = map->count, .bits = map->bits ? map->bits + 1 : 8};
  if (!(grown.slots = calloc(BIT(grown.bits), sizeof(MapSlot))))
    return false;
  for (size_t at = 0; map->slots && at < BIT(map->bits); at++)
    if (map->slots[at].after)
      *map_slot(&grown, map->slots[at].key) = map->slots[at];
  free(map->slots);
  *map = grown;
  return true;
}

/* The number of `key`: a new key gets the count of those before it. -1 if memory is short. */
INLINE int64_t map_number(Map *map, uint64_t key) {
  if (UNLIKELY(2 * map->count + 2 > BIT(map->bits)) && !map_grow(map))
    return -1;
  MapSlot *slot = map_slot(map, key);
  if (!slot->after)
    *slot = (MapSlot){key, (uint32_t)++map->count};
  return slot->after - 1;
}

#endif
