/* Small helpers for bit sets and integers. */
#ifndef MCA_BITS_H
#define MCA_BITS_H

#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define BIT(index) ((uint64_t)1 << (index))

/* Runs the next statement with `index` set to each bit of `set`, lowest first. */
#define FOR_BITS(index, set)                                                                       \
  for (uint64_t index##_rest = (set), index;                                                       \
       index##_rest && (index = lowest_bit(index##_rest), 1); index##_rest &= index##_rest - 1)

INLINE unsigned lowest_bit(uint64_t set) { return (unsigned)__builtin_ctzll(set); }
INLINE unsigned highest_bit(uint64_t set) { return 63 - (unsigned)__builtin_clzll(set); }

/* Sets here are sparse, and baseline x86-64 has no instruction for this. */
INLINE unsigned count_bits(uint64_t set) {
  unsigned count = 0;
  for (; set; set &= set - 1)
    count++;
  return count;
}

INLINE int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE uint64_t mix(uint64_t hash, uint64_t value) { return (hash + value) * 0x9E3779B97F4A7C15u; }

#endif
