/* Opens a decoder's table, and hands bytes to the architecture that it is for. */
#include <stdlib.h>

#include "tables.h"

static bool open_architecture(Decoder *decoder, Table table) {
  switch (decoder->facts.architecture) {
  case ARCHITECTURE_X86:
    decoder->decode = x86_decode;
    return x86_open(&decoder->x86, table);
  case ARCHITECTURE_AARCH64:
    decoder->decode = aarch64_decode;
    return aarch64_open(&decoder->aarch64, table);
  default:
    return false;
  }
}

Decoder *decoder_new(Table table) {
  size_t count;
  const Facts *facts = table_array(table, "facts", sizeof *facts, &count);
  Decoder *decoder = facts && count == 1 ? calloc(1, sizeof *decoder) : NULL;
  if (!decoder)
    return NULL;
  decoder->facts = *facts;
  if (FIND_ARRAY(table, decoder, effect_of) && FIND_ARRAY(table, decoder, requirement_of) &&
      FIND_ARRAY(table, decoder, widest) && FIND_ARRAY(table, decoder, effects) &&
      FIND_ARRAY(table, decoder, accesses) && FIND_ARRAY(table, decoder, updates) &&
      open_architecture(decoder, table))
    return decoder;
  free(decoder);
  return NULL;
}

void decoder_free(Decoder *decoder) { free(decoder); }

size_t decoder_alignment(const Decoder *decoder) { return decoder->facts.alignment; }

bool decode_instruction(const Decoder *decoder, const uint8_t *code, size_t size,
                        Instruction *out) {
  return decoder->decode(decoder, code, size, out);
}

bool decode_statement(const Decoder *decoder, const uint8_t *code, size_t size, Instruction *out) {
  return decode_instruction(decoder, code, size, out) ||
         (decoder->facts.architecture == ARCHITECTURE_X86 &&
          x86_decode_prefixes(&decoder->x86, code, size, out));
}

unsigned decode_requirement(const Decoder *decoder, const Instruction *instruction) {
  if (instruction->prefixes & PREFIX_EXTENDS_REGISTERS)
    return decoder->facts.extended_registers_need;
  return decoder->requirement_of[instruction->opcode];
}
