/* A libFuzzer target for both decoders. tests/machine/test_decoder_fuzz.py builds it, and
 *
 *     MCA_FUZZ_SECONDS=600 pytest tests/machine/test_decoder_fuzz.py
 *
 * runs it for ten minutes. Each array of a table gets a block of memory to itself, so that
 * AddressSanitizer sees an index that runs from one into the next. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decode/sweep.h"

static Decoder *decoders[2];

/* Stands in for runtime/table.c. `table` is the name of a folder with a file for each array. */
const void *table_array(Table table, const char *name, size_t item_size, size_t *count) {
  char path[256];
  snprintf(path, sizeof path, "%s/%s", (const char *)table.bytes, name);
  FILE *file = fopen(path, "rb");
  assert(file && fseek(file, 0, SEEK_END) == 0);
  size_t size = (size_t)ftell(file);
  void *array = malloc(size);
  rewind(file);
  assert(size % item_size == 0 && fread(array, 1, size, file) == size);
  fclose(file);
  if (count)
    *count = size / item_size;
  return array;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  (void)argc, (void)argv;
  decoders[0] = decoder_new((Table){(const uint8_t *)"x86_64", 0});
  decoders[1] = decoder_new((Table){(const uint8_t *)"aarch64", 0});
  assert(decoders[0] && decoders[1]);
  return 0;
}

static void check_instruction(const Decoder *decoder, const uint8_t *code, size_t size) {
  Instruction found, again;
  memset(&found, 0x7f, sizeof found); /* an operand that was never set then shows as an overflow */
  if (!decode_statement(decoder, code, size, &found))
    return;
  assert(found.opcode && found.length && found.length <= size);
  assert(found.opcode_offset < found.length && found.operand_count <= MAX_OPERANDS);
  assert(found.register_operands >> found.operand_count == 0);
  decode_requirement(decoder, &found);
  Effects effects;
  decode_effects(decoder, &found, &effects);
  assert(effects.flow < FLOW_INVALID && effects.access_count <= 2 && effects.update_count <= 2);
  for (int i = 0; i < effects.access_count; i++)
    assert(effects.accesses[i].loads || effects.accesses[i].stores);

  /* An instruction does not depend on what follows it, and no shorter one hides inside it. Only
   * the next byte tells rep from xrelease, and repne from xacquire. */
  assert(decode_statement(decoder, code, found.length, &again) && again.length == found.length);
  assert(again.opcode == found.opcode || (code[found.length - 1] & 0xfe) == 0xf2);
  assert(!memcmp(again.operands, found.operands, found.operand_count * sizeof *found.operands));
  assert(!decode_instruction(decoder, code, found.length - 1u, &again));
}

int LLVMFuzzerTestOneInput(const uint8_t *code, size_t size) {
  for (int i = 0; i < 2; i++) {
    Sweep rows = {0};
    size_t covered = 0;
    assert(sweep_code(decoders[i], code, size, UINT64_MAX - 8, false, &rows));
    for (size_t row = 0; row < rows.count; covered += rows.lengths[row++]) {
      assert(rows.offsets[row] == covered);
      check_instruction(decoders[i], code + covered, size - covered);
    }
    assert(covered == size);
    sweep_free(&rows);
  }
  return 0;
}
