/* A linear sweep that steps over what it cannot decode. */
#include "sweep.h"

#include <stdlib.h>

static bool grow(Sweep *rows) {
  size_t capacity = rows->capacity ? 2 * rows->capacity : 128;
  void *offsets = realloc(rows->offsets, capacity * sizeof *rows->offsets);
  void *lengths = realloc(rows->lengths, capacity * sizeof *rows->lengths);
  void *flows = realloc(rows->flows, capacity * sizeof *rows->flows);
  void *targets = realloc(rows->targets, capacity * sizeof *rows->targets);
  rows->offsets = offsets ? offsets : rows->offsets;
  rows->lengths = lengths ? lengths : rows->lengths;
  rows->flows = flows ? flows : rows->flows;
  rows->targets = targets ? targets : rows->targets;
  if (!offsets || !lengths || !flows || !targets)
    return false;
  rows->capacity = capacity;
  return true;
}

bool sweep_code(const Decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
                bool branches_only, Sweep *rows) {
  size_t alignment = decoder_alignment(decoder), length;
  for (size_t offset = 0; offset < size; offset += length) {
    Instruction instruction;
    Flow flow = FLOW_INVALID;
    int64_t target = 0;
    if (decode_instruction(decoder, code + offset, size - offset, &instruction)) {
      length = instruction.length;
      flow = decode_flow_within(decoder, &instruction, code, offset, &target);
    } else {
      length = alignment < size - offset ? alignment : size - offset;
    }
    if (branches_only && flow == FLOW_NEXT)
      continue;
    if (rows->count == rows->capacity && !grow(rows))
      return false;
    rows->offsets[rows->count] = (uint32_t)offset;
    rows->lengths[rows->count] = (uint8_t)length;
    rows->flows[rows->count] = (uint8_t)flow;
    rows->targets[rows->count++] = is_direct(flow) ? address + offset + (uint64_t)target : 0;
  }
  return true;
}

bool has_no_exit(const Decoder *decoder, const uint8_t *code, size_t size) {
  Instruction instruction;
  Flow flow = FLOW_NEXT;
  for (size_t offset = 0; offset < size; offset += instruction.length) {
    int64_t target = 0;
    if (!decode_instruction(decoder, code + offset, size - offset, &instruction))
      return false;
    flow = decode_flow_within(decoder, &instruction, code, offset, &target);
    bool leaves = (flow == FLOW_JUMP || flow == FLOW_BRANCH) && offset + (uint64_t)target >= size;
    if (leaves || flow == FLOW_RETURN || flow == FLOW_INDIRECT_JUMP)
      return false;
  }
  return flow != FLOW_NEXT && flow != FLOW_BRANCH;
}

void sweep_free(Sweep *rows) {
  free(rows->offsets);
  free(rows->lengths);
  free(rows->flows);
  free(rows->targets);
}
