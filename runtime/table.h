/* Named arrays in a generated table. llvmplug/machine/tables.py describes the layout. */
#ifndef MCA_TABLE_H
#define MCA_TABLE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *bytes; /* aligned to 8; outlives whatever is built from it */
  size_t size;
} Table;

/* Returns the array called `name`, or NULL. `count`, if given, receives its number of items. */
const void *table_array(Table table, const char *name, size_t item_size, size_t *count);

#endif
