/* Outcomes that have already been found. Blocks that differ only in constants or in the names of
 * registers compile to the same program, and about a third of real ones do. Threads share it. */
#ifndef MCA_MEMO_H
#define MCA_MEMO_H

#include <stdatomic.h>

#include "simulator.h"

/* 128 bits of hash, which no two programs can be expected to share. */
typedef struct {
  uint64_t low, high;
} Fingerprint;

typedef struct {
  atomic_int state;
  Fingerprint key;
  Outcome outcome;
} Remembered;

typedef struct {
  Remembered *slots;
  size_t mask;
} Memo;

/* Covers all that the outcome of a model's program depends on, but for the iterations. */
Fingerprint fingerprint_of(const Program *program);

bool memo_open(Memo *memo, size_t blocks);
bool memo_find(const Memo *memo, Fingerprint key, Outcome *outcome);
void memo_add(Memo *memo, Fingerprint key, Outcome outcome);

#endif
