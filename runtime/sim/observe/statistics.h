/* The counts behind llvm-mca's views of dispatch, the schedulers, retirement and register files. */
#ifndef MCA_STATISTICS_H
#define MCA_STATISTICS_H

#include "records.h"

/* Why dispatch stopped. */
typedef enum {
  STALL_REGISTER_FILE,
  STALL_REORDER_BUFFER,
  STALL_SCHEDULER,
  STALL_LOAD_QUEUE,
  STALL_STORE_QUEUE,
  STALL_GROUP,
} Stall;
SHARED_ENUM(Stall, STALL_);

/* How full a buffer is at the ends of cycles. */
typedef struct {
  int64_t most, sum;
  int64_t entries, since; /* at present, and the cycle of the last change */
} Fullness;
SHARED_ROW(Fullness, 32);

/* Rows of `buffers`. A resource's is BUFFER_RESOURCES plus LLVM's index of it. */
typedef enum { BUFFER_REORDER, BUFFER_LOADS, BUFFER_STORES, BUFFER_RESOURCES } Buffer;
SHARED_ENUM(Buffer, BUFFER_);

typedef struct {
  int64_t mappings, most_mappings, moves, eliminated_moves, zero_moves, most_eliminated;
  int64_t live, last_move_cycle, eliminated_then;
} FileUse;
SHARED_ROW(FileUse, 72);

/* How often each count was seen in a cycle. Cycles in which nothing was counted are left out. */
typedef struct {
  Vector(int64_t) cycles;  /* by count */
  int64_t count, count_at; /* that of the latest cycle, which is not among them yet */
} Histogram;

struct Statistics {
  int64_t stalls[STALL_GROUP + 1];
  Histogram dispatched, issued, retired;
  Fullness buffers[BUFFER_RESOURCES + MAX_RESOURCES + 1];
  FileUse files[MAX_REGISTER_FILES];
  bool lacks_memory;
};

Statistics *statistics_new(void); /* null if memory is short */
void statistics_free(Statistics *statistics);

void count_dispatch(Pipeline *pipeline, const Entry *entry);
/* Those that enter the reorder buffer. An instruction wider than the core takes several cycles. */
void count_micro_ops(Pipeline *pipeline, int64_t micro_ops);
void count_issue(Pipeline *pipeline, const Entry *entry);
void count_finish(Pipeline *pipeline, const Entry *entry);
void count_retire(Pipeline *pipeline, const Entry *entry);

/* Adds in the last cycles of a run. False if memory was ever short. */
bool statistics_close(Statistics *statistics, int64_t cycles);

#endif
