/* Finds blocks by following control from the roots, so data between instructions is never decoded.
 */
#include "graph.h"

#include <stdlib.h>

/* Every open jump may reach every orphan. Past this many edges, further ones reach none. */
enum { MOST_GUESSED_EDGES = 1 << 20 };

/* What is known of one byte of code. */
typedef struct {
  uint8_t length; /* of the instruction that starts here; 0 if none is known to */
  uint8_t flow;
  bool leads : 1;   /* a block starts here */
  bool orphan : 1;  /* the instruction was found by looking for leftover code */
  bool covered : 1; /* it is part of an instruction */
} Byte;

typedef struct {
  uint64_t *items;
  size_t count;
} List;

typedef struct {
  const Decoder *decoder;
  const Function *function;
  Byte **bytes; /* for each part */
  List pending, orphans;
  bool has_open_jump, adopting, failed;
} Builder;

/* Room for one more item, or NULL. The capacity is the count rounded up to a power of two. */
static void *grown(Builder *b, void *items, size_t count, size_t item_size) {
  if (count && (count < 16 || (count & (count - 1))))
    return items;
  void *larger = realloc(items, (count ? 2 * count : 16) * item_size);
  b->failed |= !larger;
  return larger;
}

#define APPEND(builder, items, count, ...)                                                         \
  do {                                                                                             \
    void *room = grown(builder, items, count, sizeof *(items));                                    \
    if (room)                                                                                      \
      (items = room)[count++] = __VA_ARGS__;                                                       \
  } while (0)

/* The first row, of `count` that start with a sorted 64-bit key, whose key is not below `key`. */
static size_t lower_bound(const void *rows, size_t count, size_t row_size, uint64_t key) {
  size_t low = 0;
  while (low < count) {
    size_t middle = low + (count - low) / 2;
    if (*(const uint64_t *)((const char *)rows + middle * row_size) < key)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

size_t graph_block_at(const Graph *graph, uint64_t address) {
  size_t i = lower_bound(graph->blocks, graph->block_count, sizeof(Block), address);
  return i < graph->block_count && graph->blocks[i].begin == address ? i : graph->block_count;
}

/* The part that holds `address`, or `part_count`. */
static size_t part_at(const Function *f, uint64_t address) {
  size_t i = lower_bound(f->parts, f->part_count, sizeof(CodePart), address + 1);
  return i && address - f->parts[i - 1].address < f->parts[i - 1].size ? i - 1 : f->part_count;
}

static bool is_stop(const Function *f, uint64_t address) {
  size_t i = lower_bound(f->stops, f->stop_count, sizeof *f->stops, address);
  return i < f->stop_count && f->stops[i] == address;
}

static size_t first_jump(const Function *f, uint64_t address) {
  return lower_bound(f->jumps, f->jump_count, sizeof(Jump), address);
}

static bool is_call(Flow flow) { return flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL; }

static bool ends_block(Flow flow) {
  return flow != FLOW_NEXT && flow != FLOW_SYSTEM && !is_call(flow);
}

static bool decode_in(const Builder *b, const CodePart *part, size_t offset, Instruction *out) {
  return decode_instruction(b->decoder, part->code + offset, part->size - offset, out);
}

static uint64_t target_of(const Builder *b, const CodePart *part, size_t offset) {
  Instruction instruction;
  int64_t distance = 0;
  if (decode_in(b, part, offset, &instruction))
    decode_flow_within(b->decoder, &instruction, part->code, offset, &distance);
  return part->address + offset + (uint64_t)distance;
}

static void reach(Builder *b, uint64_t address) {
  size_t p = part_at(b->function, address);
  if (p == b->function->part_count || address % decoder_alignment(b->decoder))
    return;
  Byte *byte = &b->bytes[p][address - b->function->parts[p].address];
  if (!byte->leads && !byte->length)
    APPEND(b, b->pending.items, b->pending.count, address);
  byte->leads = true;
}

static void reach_successors(Builder *b, uint64_t address, Flow flow, int64_t distance) {
  const Function *f = b->function;
  if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
    reach(b, address + (uint64_t)distance);
  if (flow != FLOW_INDIRECT_JUMP)
    return;
  for (size_t i = first_jump(f, address); i < f->jump_count && f->jumps[i].from == address; i++) {
    b->has_open_jump |= !f->jumps[i].to;
    reach(b, f->jumps[i].to);
  }
}

/* Decodes from `address` to the end of its block, or to code that is already known. */
static void explore_run(Builder *b, uint64_t address) {
  size_t p = part_at(b->function, address);
  const CodePart *part = &b->function->parts[p];
  Byte *bytes = b->bytes[p];
  Instruction instruction;
  int64_t distance = 0;
  for (size_t offset = address - part->address; offset < part->size; offset += instruction.length) {
    if (bytes[offset].length) {
      bytes[offset].leads = true;
      return;
    }
    if (!decode_in(b, part, offset, &instruction))
      return;
    Flow flow = decode_flow_within(b->decoder, &instruction, part->code, offset, &distance);
    if (is_call(flow) && is_stop(b->function, part->address + offset))
      flow = FLOW_TRAP;
    bytes[offset].length = instruction.length;
    bytes[offset].flow = (uint8_t)flow;
    bytes[offset].orphan = b->adopting;
    for (size_t i = 0; i < instruction.length; i++)
      bytes[offset + i].covered = true;
    if (ends_block(flow)) {
      reach_successors(b, part->address + offset, flow, distance);
      if (flow == FLOW_BRANCH)
        reach(b, part->address + offset + instruction.length);
      return;
    }
  }
  reach(b, part->address + part->size);
}

static void explore(Builder *b, uint64_t address) {
  reach(b, address);
  while (b->pending.count)
    explore_run(b, b->pending.items[--b->pending.count]);
}

static bool is_padding(const Function *f, const Instruction *instruction) {
  for (size_t i = 0; i < f->padding_count; i++)
    if (f->padding[i] == instruction->opcode)
      return true;
  return false;
}

/* Explores the code that nothing is known to reach, and lists where each piece of it starts. */
static void adopt_orphans(Builder *b) {
  const Function *f = b->function;
  for (size_t p = 0; p < f->part_count; p++) {
    const CodePart *part = &f->parts[p];
    for (size_t offset = 0, step; offset < part->size; offset += step) {
      Instruction instruction;
      step = decoder_alignment(b->decoder);
      if (b->bytes[p][offset].covered || !decode_in(b, part, offset, &instruction))
        continue;
      step = instruction.length;
      if (!is_padding(f, &instruction)) {
        APPEND(b, b->orphans.items, b->orphans.count, part->address + offset);
        b->adopting = true;
        explore(b, part->address + offset);
        b->adopting = false;
      }
    }
  }
}

static void add_block(Builder *b, Graph *graph, size_t p, size_t offset) {
  const CodePart *part = &b->function->parts[p];
  const Byte *bytes = b->bytes[p];
  Block block = {.begin = part->address + offset, .orphan = bytes[offset].orphan};
  do {
    block.instructions++;
    block.last = part->address + offset;
    block.flow = bytes[offset].flow;
    if (is_call(block.flow)) {
      uint64_t target = block.flow == FLOW_CALL ? target_of(b, part, offset) : 0;
      APPEND(b, graph->calls, graph->call_count, (Call){block.last, target, graph->block_count});
    }
    offset += bytes[offset].length;
    if (!ends_block(block.flow) && offset < part->size && !bytes[offset].length)
      block.flow = FLOW_INVALID;
  } while (!ends_block(block.flow) && offset < part->size && !bytes[offset].leads);
  block.end = part->address + offset;
  APPEND(b, graph->blocks, graph->block_count, block);
}

static void add_edge(Builder *b, Graph *graph, uint64_t address) {
  size_t block = graph_block_at(graph, address);
  if (block < graph->block_count)
    APPEND(b, graph->edges, graph->edge_count, block);
}

static void add_edges(Builder *b, Graph *graph, Block *block) {
  const Function *f = b->function;
  block->first_edge = graph->edge_count;
  if (!ends_block(block->flow) || block->flow == FLOW_BRANCH)
    add_edge(b, graph, block->end);
  if (block->flow == FLOW_JUMP || block->flow == FLOW_BRANCH) {
    const CodePart *part = &f->parts[part_at(f, block->last)];
    add_edge(b, graph, target_of(b, part, block->last - part->address));
  }
  size_t i = block->flow == FLOW_INDIRECT_JUMP ? first_jump(f, block->last) : f->jump_count;
  for (; i < f->jump_count && f->jumps[i].from == block->last; i++) {
    if (f->jumps[i].to)
      add_edge(b, graph, f->jumps[i].to);
    else if (graph->edge_count < MOST_GUESSED_EDGES)
      for (size_t k = 0; k < b->orphans.count; k++)
        add_edge(b, graph, b->orphans.items[k]);
  }
  block->end_edge = graph->edge_count;
}

static void build(Builder *b, Graph *graph) {
  const Function *f = b->function;
  for (size_t i = 0; i < f->root_count; i++) {
    explore(b, f->roots[i]);
    if (!i && b->has_open_jump) /* before the other roots hide what the jump leads to */
      adopt_orphans(b);
  }
  if (b->has_open_jump || f->all_code)
    adopt_orphans(b);
  for (size_t p = 0; p < f->part_count; p++)
    for (size_t offset = 0; offset < f->parts[p].size; offset++)
      if (b->bytes[p][offset].leads && b->bytes[p][offset].length)
        add_block(b, graph, p, offset);
  for (size_t i = 0; i < graph->block_count; i++)
    add_edges(b, graph, &graph->blocks[i]);
}

bool graph_build(const Decoder *decoder, const Function *function, Graph *graph) {
  Builder b = {decoder, function, .bytes = calloc(function->part_count + 1, sizeof *b.bytes)};
  if (!b.bytes)
    return false;
  for (size_t p = 0; p < function->part_count; p++)
    b.failed |= !(b.bytes[p] = calloc(function->parts[p].size + 1, sizeof(Byte)));
  if (!b.failed)
    build(&b, graph);
  for (size_t p = 0; p < function->part_count; p++)
    free(b.bytes[p]);
  free(b.bytes);
  free(b.pending.items);
  free(b.orphans.items);
  return !b.failed;
}

void graph_free(Graph *graph) {
  free(graph->blocks);
  free(graph->edges);
  free(graph->calls);
  free(graph->loops);
  free(graph->members);
}
