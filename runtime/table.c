/* Looks up arrays in a generated table. */
#include "table.h"

#include <string.h>

typedef struct {
  char name[24];
  uint32_t offset, size;
} Entry;

const void *table_array(Table table, const char *name, size_t item_size, size_t *count) {
  uint64_t entries;
  if (table.size < sizeof entries)
    return NULL;
  memcpy(&entries, table.bytes, sizeof entries);
  if (entries > (table.size - sizeof entries) / sizeof(Entry))
    return NULL;
  const Entry *entry = (const Entry *)(table.bytes + sizeof entries);
  for (; entries; entries--, entry++) {
    if (strncmp(entry->name, name, sizeof entry->name) != 0)
      continue;
    if ((uint64_t)entry->offset + entry->size > table.size)
      return NULL;
    if (count)
      *count = entry->size / item_size;
    return table.bytes + entry->offset;
  }
  return NULL;
}
