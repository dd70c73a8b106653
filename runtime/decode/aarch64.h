/* The AArch64 decoder. */
#ifndef MCA_DECODE_AARCH64_H
#define MCA_DECODE_AARCH64_H

#include "decoder.h"

typedef struct {
  const uint32_t *nodes;
} AArch64Tables;

static inline bool aarch64_open(AArch64Tables *tables, Table table) { (void)tables; (void)table; return false; }
static inline bool aarch64_decode(const Decoder *decoder, const uint8_t *code, size_t size, Instruction *out) { (void)decoder; (void)code; (void)size; (void)out; return false; }

#endif
