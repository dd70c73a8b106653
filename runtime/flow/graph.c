/* Finds blocks by following control from the roots, so data between instructions is never decoded.
 */
#include "graph.h"

#include <stdlib.h>
#include <string.h>

/* Every open jump may reach every orphan. Past this many edges, further ones reach none. */
enum { MOST_GUESSED_EDGES = 1 << 20 };

/* What is known of the instruction that starts at some byte. */
typedef struct {
  uint8_t length; /* 0 if none is known to */
  uint8_t flow : 7;
  uint8_t orphan : 1; /* it was found by looking for leftover code */
} Start;

/* What is known of each byte of a part. Flags have arrays of their own, for memchr to search. */
typedef struct {
  uint32_t
      *targets; /* where a direct jump, branch or call starts: an index into the list of them */
  Start *starts;
  bool *leads;   /* a block starts here */
  bool *covered; /* it is part of an instruction */
} Map;

typedef struct {
  uint64_t *items;
  size_t count;
} List;

typedef struct {
  const Decoder *decoder;
  const Function *function;
  size_t alignment; /* a power of two */
  Map *maps;        /* for each part */
  List pending, orphans, targets;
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

static uint64_t target_of(const Builder *b, size_t p, size_t offset) {
  return b->targets.items[b->maps[p].targets[offset]];
}

/* The first offset from `offset` on whose flag is `wanted`, or else `size`. */
static size_t next_flag(const bool *flags, size_t offset, size_t size, bool wanted) {
  const bool *found = offset < size ? memchr(flags + offset, wanted, size - offset) : NULL;
  return found ? (size_t)(found - flags) : size;
}

static void reach(Builder *b, uint64_t address) {
  size_t p = part_at(b->function, address);
  if (p == b->function->part_count || address & (b->alignment - 1))
    return;
  const Map *map = &b->maps[p];
  size_t offset = address - b->function->parts[p].address;
  if (!map->leads[offset] && !map->starts[offset].length)
    APPEND(b, b->pending.items, b->pending.count, address);
  map->leads[offset] = true;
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

/* Decodes from `offset` to the end of its block or to code that is already known, and returns where
 * it stopped. */
static size_t decode_run(Builder *b, const CodePart *part, const Map *map, size_t offset) {
  Instruction instruction;
  int64_t distance = 0;
  for (; offset < part->size; offset += instruction.length) {
    uint64_t address = part->address + offset;
    if (map->starts[offset].length) {
      map->leads[offset] = true;
      return offset;
    }
    if (!decode_in(b, part, offset, &instruction))
      return offset;
    Flow flow = decode_flow_within(b->decoder, &instruction, part->code, offset, &distance);
    if (is_call(flow) && is_stop(b->function, address))
      flow = FLOW_TRAP;
    map->starts[offset] = (Start){instruction.length, flow, b->adopting};
    if (is_direct(flow)) {
      map->targets[offset] = (uint32_t)b->targets.count;
      APPEND(b, b->targets.items, b->targets.count, address + (uint64_t)distance);
    }
    if (ends_block(flow)) {
      reach_successors(b, address, flow, distance);
      if (flow == FLOW_BRANCH)
        reach(b, address + instruction.length);
      return offset + instruction.length;
    }
  }
  reach(b, part->address + part->size);
  return offset;
}

static void explore_run(Builder *b, uint64_t address) {
  size_t p = part_at(b->function, address);
  const CodePart *part = &b->function->parts[p];
  size_t offset = address - part->address;
  memset(b->maps[p].covered + offset, true, decode_run(b, part, &b->maps[p], offset) - offset);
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
      size_t skipped = next_flag(b->maps[p].covered, offset, part->size, false) - offset;
      step = skipped ? (skipped + b->alignment - 1) & -b->alignment : b->alignment;
      if (skipped || !decode_in(b, part, offset, &instruction))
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
  const Start *starts = b->maps[p].starts;
  Block block = {
      .begin = part->address + offset, .orphan = starts[offset].orphan, .part = part->rank};
  do {
    block.instructions++;
    block.last = part->address + offset;
    block.flow = starts[offset].flow;
    if (is_call(block.flow)) {
      uint64_t target = block.flow == FLOW_CALL ? target_of(b, p, offset) : 0;
      APPEND(b, graph->calls, graph->call_count, (Call){block.last, target, graph->block_count});
      block.calls++;
    }
    offset += starts[offset].length;
    if (!ends_block(block.flow) && offset < part->size && !starts[offset].length)
      block.flow = FLOW_INVALID;
  } while (!ends_block(block.flow) && offset < part->size && !b->maps[p].leads[offset]);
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
  size_t next = (size_t)(block - graph->blocks) + 1;
  bool falls = !ends_block(block->flow) || block->flow == FLOW_BRANCH;
  if (falls && next < graph->block_count && block[1].begin == block->end)
    APPEND(b, graph->edges, graph->edge_count, next);
  else if (falls)
    add_edge(b, graph, block->end);
  if (block->flow == FLOW_JUMP || block->flow == FLOW_BRANCH) {
    size_t p = part_at(f, block->last);
    add_edge(b, graph, target_of(b, p, block->last - f->parts[p].address));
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
  for (size_t p = 0; p < f->part_count && !b->failed; p++) {
    size_t size = f->parts[p].size;
    for (size_t at = 0; (at = next_flag(b->maps[p].leads, at, size, true)) < size; at++)
      if (b->maps[p].starts[at].length)
        add_block(b, graph, p, at);
  }
  for (size_t i = 0; i < graph->block_count && !b->failed; i++)
    add_edges(b, graph, &graph->blocks[i]);
}

/* One allocation, at `targets`, holds all of its arrays. */
static bool open_map(Map *map, size_t size) {
  size_t cleared = size * (sizeof(Start) + 2 * sizeof(bool));
  if (!(map->targets = malloc(size * sizeof *map->targets + cleared + 1)))
    return false;
  map->starts = memset(map->targets + size, 0, cleared);
  map->leads = (bool *)(map->starts + size);
  map->covered = map->leads + size;
  return true;
}

bool graph_build(const Decoder *decoder, const Function *function, Graph *graph) {
  Builder b = {decoder, function, decoder_alignment(decoder),
               .maps = calloc(function->part_count + 1, sizeof *b.maps)};
  if (!b.maps)
    return false;
  for (size_t p = 0; p < function->part_count; p++)
    b.failed |= !open_map(&b.maps[p], function->parts[p].size);
  if (!b.failed)
    build(&b, graph);
  for (size_t p = 0; p < function->part_count; p++)
    free(b.maps[p].targets);
  free(b.maps);
  free(b.pending.items);
  free(b.orphans.items);
  free(b.targets.items);
  return !b.failed;
}

void graph_free(Graph *graph) {
  free(graph->blocks);
  free(graph->edges);
  free(graph->calls);
  free(graph->loops);
  free(graph->members);
}
