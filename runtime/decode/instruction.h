/* A decoded instruction, and what it does to control, memory and addresses. Opcodes and registers
 * carry LLVM 22's numbers; register 0 is "none". */
#ifndef MCA_DECODE_INSTRUCTION_H
#define MCA_DECODE_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

#include "shared.h"

enum { MAX_OPERANDS = 16, MAX_UPDATES = 2 };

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
SHARED_ENUM(Flow, FLOW_);

/* Whether the instruction itself says where it goes. */
static inline bool is_direct(Flow flow) {
  return flow == FLOW_JUMP || flow == FLOW_BRANCH || flow == FLOW_CALL;
}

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
  Update updates[MAX_UPDATES];
} Effects;

/* State that one instruction sets, and that changes what later ones do: RISC-V's vector type. Its
 * bits are the architecture's own; 0 means that nothing is known. */
typedef uint16_t CodeMode;

/* What a mode makes of an instruction. All zeros is nothing special. */
typedef struct {
  bool has_column; /* whether a model may time it by `column`, which numbers the mode */
  uint8_t column;
  bool is_grouped;               /* whether its registers stand for groups */
  bool reads_result;             /* it keeps some of its first operand */
  uint8_t further[MAX_OPERANDS]; /* how many registers after each operand's own are in its group */
} Grouping;

#endif
