/* Runs a loop on made-up numbers, to learn how its addresses and counters move.
 * llvmplug/analysis/explain/strides.py explains the idea, and reads the results. */
#ifndef MCA_STRIDES_H
#define MCA_STRIDES_H

#include "decode/instruction.h"
#include "vector.h"

/* Wide enough for sums and scaling to be exact. */
typedef __int128 Number;

/* What an instruction does beyond what its registers and accesses show. */
typedef enum {
  HABIT_NONE,
  HABIT_INTEGER_MOVE, /* one general register to or from memory */
  HABIT_MEMORY_ADD,   /* adds `addend` to memory */
  HABIT_UNSEEN_CALL,  /* returns something new in the register `result`, and leaves the stack */
} Habit;
SHARED_ENUM(Habit, HABIT_);

/* Each instruction has the next so many items of each of the loop's lists. */
typedef struct {
  size_t reads, writes, accesses, updates;
  Habit habit;
  int64_t addend;
} Action;

/* A value in three successive iterations. */
typedef struct {
  Number values[3];
} Course;

/* Registers go by small numbers, of which 0 is none. */
typedef struct {
  Vector(Action) actions;
  Vector(uint16_t) reads, writes;
  Vector(Access) accesses;
  Vector(Update) updates;
  size_t register_count;
  uint16_t result;

  /* The results: one for each of `reads`, and two for each access, its address and what it loads.
   */
  Course *read_values, *addresses, *loaded;
} StrideLoop;

/* False if memory is short. Free the loop either way. */
bool strides_follow(StrideLoop *loop);
void strides_free(StrideLoop *loop);

/* Whether the value moves by the same amount each time, which is then put in `step`. */
static inline bool has_step(const Course *course, Number *step) {
  const unsigned __int128 *values = (const unsigned __int128 *)course->values;
  *step = (Number)(values[1] - values[0]);
  return values[1] - values[0] == values[2] - values[1];
}

#endif
