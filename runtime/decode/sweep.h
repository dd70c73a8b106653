/* Decodes a stretch of code from start to end, keeping only what a search for loops needs. */
#ifndef MCA_DECODE_SWEEP_H
#define MCA_DECODE_SWEEP_H

#include "decoder.h"

/* A row for each instruction, and a FLOW_INVALID one for each place that holds none. */
typedef struct {
  size_t count, capacity;
  uint32_t *offsets;
  uint8_t *lengths, *flows;
  uint64_t *targets; /* absolute; 0 unless the flow is direct */
} Sweep;

/* Appends to `rows`, which starts zeroed. `size` is under 4 GiB. Returns false if memory is short.
 */
bool sweep_code(const Decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
                bool branches_only, Sweep *rows);
/* Whether a function surely has no way out: no return, no jump beyond it, and no running on. */
bool has_no_exit(const Decoder *decoder, const uint8_t *code, size_t size);

void sweep_free(Sweep *rows);

#endif
