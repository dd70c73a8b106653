/* From bytes to LLVM's opcodes and operands, and what those do to control, memory and addresses.
 * Opcodes and registers carry LLVM 22's numbers; register 0 is "none". */
#ifndef MCA_DECODER_H
#define MCA_DECODER_H

#include <stdbool.h>
#include <stdint.h>

#include "table.h"

enum { MAX_OPERANDS = 16 };

enum {
  PREFIX_LOCK = 1,
  PREFIX_REPEAT = 2,
  PREFIX_CHANGES_LENGTH = 4,    /* 66 shortens the immediate, which stalls Intel's predecoder */
  PREFIX_EXTENDS_REGISTERS = 8, /* REX2, or an EVEX that names r16 to r31 */
};

/* The same opcode, length and operands as LLVM's disassembler gives. */
typedef struct {
  uint16_t opcode;
  uint8_t length;
  uint8_t opcode_offset; /* bytes before the opcode byte proper; 0 on AArch64 */
  uint8_t prefixes;      /* PREFIX_* */
  uint8_t operand_count;
  uint16_t register_operands; /* bit i: operand i is a register, else an immediate */
  int64_t operands[MAX_OPERANDS];
} Instruction;

typedef enum {
  FLOW_NEXT,
  FLOW_JUMP,
  FLOW_BRANCH, /* conditional */
  FLOW_INDIRECT_JUMP,
  FLOW_CALL,
  FLOW_INDIRECT_CALL,
  FLOW_RETURN,
  FLOW_TRAP,    /* never continues: ud2, hlt, int3, brk, udf */
  FLOW_SYSTEM,  /* enters the kernel and continues */
  FLOW_INVALID, /* only in a sweep: bytes that are no instruction */
} Flow;

/* base + index * scale + offset, from register values before the instruction. Registers are named
 * by their widest form (RAX for EAX, X0 for W0). */
typedef struct {
  uint16_t base, index;
  int32_t scale;
  int64_t offset;
} Linear;

/* One access to data, implicit ones included (push, pop, call, ret, string instructions). `lea`,
 * `nop` and prefetches make none. */
typedef struct {
  Linear address;
  uint16_t size; /* bytes; for SVE, at a vector length of 128 bits */
  uint16_t segment;
  bool loads, stores;
  bool pc_relative; /* the offset counts from the instruction's first byte, and base is 0 */
  bool opaque;      /* gathers, scatters and the like: `address` names registers and no more */
} Access;

/* A general register whose new value is linear: add, sub, inc, lea, mov, shl, a zero idiom,
 * write-back addressing, the stack pointer of push and pop. Arithmetic on 32 bits is taken not to
 * wrap, so extending a word counts as a move. */
typedef struct {
  uint16_t target;
  bool pc_relative; /* the offset counts from the instruction's first byte, and base is 0 */
  bool from_page;   /* with `pc_relative`: from the start of that byte's 4 KiB page instead */
  Linear value;
} Update;

typedef struct {
  uint8_t flow; /* Flow */
  uint8_t access_count, update_count;
  int64_t target; /* of a direct jump, branch or call, from the instruction's first byte */
  Access accesses[2];
  Update updates[2];
} Effects;

typedef struct Decoder Decoder;

/* Returns NULL if the table is damaged or memory is short. A decoder is immutable, so threads may
 * share it. */
Decoder *decoder_new(Table table);
void decoder_free(Decoder *decoder);

/* Returns false if `code` does not start with a whole, valid instruction. */
bool decode_instruction(const Decoder *decoder, const uint8_t *code, size_t size, Instruction *out);
/* The same for code that is known to be one statement, so that a lone prefix (`rep;`) is an
 * instruction, as it is to LLVM, and not the start of one that was cut off. */
bool decode_statement(const Decoder *decoder, const uint8_t *code, size_t size, Instruction *out);
void decode_effects(const Decoder *decoder, const Instruction *instruction, Effects *out);

/* The part of `decode_effects` that a search for loops needs. */
Flow decode_flow(const Decoder *decoder, const Instruction *instruction, int64_t *target);

/* Numbers the extensions that an instruction needs; 0 needs none. It indexes what
 * `lacking_extensions` of machine/extensions.py gives for a CPU. */
unsigned decode_requirement(const Decoder *decoder, const Instruction *instruction);

/* Instructions start at multiples of this many bytes. */
size_t decoder_alignment(const Decoder *decoder);

#endif
