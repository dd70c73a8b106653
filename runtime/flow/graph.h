/* The control-flow graph of one function, and its loops. It is in C because `mca scan` builds one
 * for every function of a library. */
#ifndef MCA_GRAPH_H
#define MCA_GRAPH_H

#include "decode/decoder.h"

/* Contiguous code: a function, or a cold part of it. */
typedef struct {
  uint64_t address;
  const uint8_t *code;
  size_t size;
  uint64_t rank; /* 0 for the one with the entry; the higher, the colder */
} CodePart;

/* Where an indirect jump may go. A target of 0 stands for all code that nothing else reaches. */
typedef struct {
  uint64_t from, to;
} Jump;

typedef struct {
  const CodePart *parts;   /* by address, and disjoint */
  const uint64_t *roots;   /* where control may enter, the main entry first */
  const Jump *jumps;       /* by `from` */
  const uint64_t *stops;   /* the calls that never return, by address */
  const uint64_t *padding; /* the opcodes that fill gaps between blocks */
  size_t part_count, root_count, jump_count, stop_count, padding_count;
  bool all_code; /* whatever nothing reaches is a root too */
} Function;

/* Python reads the rows below as they are, so every field has 64 bits. */
typedef struct {
  uint64_t begin, end;
  uint64_t last; /* the address of its last instruction */
  uint64_t flow; /* of that one; FLOW_TRAP for a stop, FLOW_INVALID if undecodable bytes follow */
  uint64_t first_edge, end_edge; /* its successors in `edges`; the one it falls into is first */
  uint64_t loop;                 /* 1 + the innermost loop that holds it, or 0 */
  uint64_t instructions;
  uint64_t orphan; /* 1 if no root is known to lead to it: it may be data */
  uint64_t part;   /* the rank of its part */
  uint64_t calls;  /* how many it holds */
} Block;
SHARED_ROW(Block, 88);

typedef struct {
  uint64_t header;
  uint64_t parent;                   /* 1 + the loop around it, or 0 */
  uint64_t first_member, end_member; /* in `members`, its blocks that are in no inner loop */
} Loop;
SHARED_ROW(Loop, 32);

typedef struct {
  uint64_t address, target; /* 0 if indirect */
  uint64_t block;
} Call;
SHARED_ROW(Call, 24);

typedef struct {
  Block *blocks; /* by address */
  uint64_t *edges;
  Call *calls; /* by address */
  Loop *loops; /* by the address of the header */
  uint64_t *members;
  size_t block_count, edge_count, call_count, loop_count, member_count;
} Graph;

/* Both return false if memory is short. Free the graph either way. */
bool graph_build(const Decoder *decoder, const Function *function, Graph *graph);
bool graph_find_loops(const Function *function, Graph *graph);
void graph_free(Graph *graph);

/* The first row, of `count` that start with a sorted 64-bit key, whose key is not below `key`. */
static inline size_t lower_bound(const void *rows, size_t count, size_t row_size, uint64_t key) {
  size_t low = 0;
  for (; count; count /= 2) /* with no branch to mispredict */
    low += *(const uint64_t *)((const char *)rows + (low + count / 2) * row_size) < key
               ? (count + 1) / 2
               : 0;
  return low;
}

/* The block that starts at `address`, or `block_count`. */
size_t graph_block_at(const Graph *graph, uint64_t address);

#endif
