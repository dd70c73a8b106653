/* Decodes one AArch64 word. */
#include "tables.h"

enum { WORD_BYTES = 4 };

bool aarch64_open(AArch64Tables *tables, Table table) {
  return FIND_ARRAY(table, tables, nodes) && FIND_ARRAY(table, tables, candidates) &&
         FIND_ARRAY(table, tables, layouts) && FIND_ARRAY(table, tables, patterns) &&
         FIND_ARRAY(table, tables, fields) && FIND_ARRAY(table, tables, values);
}

static inline int32_t field_value(const AArch64Tables *tables, uint16_t number, uint32_t word) {
  const AArch64Field *field = &tables->fields[number];
  int32_t sum = field->constant;
  for (uint32_t i = 0; i < field->run_count; i++)
    sum += (int32_t)(word >> field->runs[i].shift & field->runs[i].mask) * field->runs[i].weight;
  return field->table ? tables->values[field->table + (uint32_t)sum] : sum;
}

static const AArch64Pattern *find_pattern(const AArch64Tables *tables, uint32_t word) {
  AArch64Node node = tables->nodes[0];
  while (node.mask)
    node = tables->nodes[node.first + (word >> node.shift & node.mask)];
  for (unsigned i = 0; i < node.count; i++) {
    const AArch64Pattern *pattern = &tables->patterns[tables->candidates[node.first + i]];
    if ((word & pattern->mask) != pattern->value)
      continue;
    uint16_t check = tables->layouts[pattern->layout + LAYOUT_CHECK];
    if (!check || field_value(tables, check, word))
      return pattern;
  }
  return NULL;
}

bool aarch64_decode(const Decoder *decoder, const uint8_t *code, size_t size, Instruction *out) {
  if (size < WORD_BYTES)
    return false;
  const AArch64Tables *tables = &decoder->aarch64;
  uint32_t word = code[0] | code[1] << 8 | code[2] << 16 | (uint32_t)code[3] << 24;
  const AArch64Pattern *pattern = find_pattern(tables, word);
  if (!pattern)
    return false;
  const uint16_t *layout = &tables->layouts[pattern->layout];
  out->opcode = pattern->opcode;
  out->length = WORD_BYTES;
  out->opcode_offset = out->prefixes = 0;
  out->register_operands = layout[LAYOUT_REGISTER_OPERANDS];
  out->operand_count = (uint8_t)layout[LAYOUT_OPERAND_COUNT];
  for (unsigned i = 0; i < out->operand_count; i++)
    out->operands[i] = field_value(tables, layout[LAYOUT_FIELDS + i], word);
  return true;
}
