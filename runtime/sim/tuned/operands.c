/* Sorts an instruction's registers into those of its address, its data, its results and its
 * written-back base. */
#include "rules.h"

static void add(RegisterSet *set, unsigned reg) {
  for (unsigned i = 0; i < set->count; i++)
    if (set->items[i] == reg)
      return;
  if (set->count < sizeof set->items / sizeof *set->items)
    set->items[set->count++] = (uint16_t)reg;
}

static void add_homes(const Model *model, RegisterSet *set, unsigned reg) {
  const Register *entry = &model->registers[reg];
  if (!reg || entry->flags & REGISTER_CONSTANT)
    return;
  for (unsigned i = 0; i < entry->home_count; i++)
    add(set, homes_of(model, reg)[i]);
}

static void add_flags(const Model *model, RegisterSet *set, unsigned flags) {
  FOR_BITS(flag, flags)
    add(set, (unsigned)(model->register_count + flag));
}

static void add_result(const Model *model, Operands *operands, unsigned reg, bool waits) {
  add_homes(model, &operands->results, reg);
  if (waits || (model->registers[reg].flags & REGISTER_PARTIAL && model->tuning->merges_partial))
    add_homes(model, &operands->data, reg);
}

static void add_implicit(const Model *model, const Plan *plan, Operands *operands) {
  const Tuning *tuning = model->tuning;
  const Recipe *recipe = plan->recipe;
  const Opcode *opcode = &model->opcodes[plan->placed->instruction.opcode];
  const uint16_t *implicit = &model->register_lists[opcode->first_implicit];
  bool stack = recipe->traits & TRAIT_STACK;
  for (unsigned i = 0; i < opcode->implicit_read_count; i++, implicit++)
    if (*implicit != tuning->flags_register)
      add_homes(model,
                stack && *implicit == tuning->stack_pointer ? &operands->address : &operands->data,
                *implicit);
  for (unsigned i = 0; i < opcode->implicit_write_count; i++) {
    unsigned reg = implicit[i] & IMPLICIT_REGISTER;
    if (reg != tuning->flags_register && !(stack && reg == tuning->stack_pointer) &&
        !(recipe->traits & TRAIT_KEEPS_REGISTERS))
      add_result(model, operands, reg, false);
  }
  add_flags(model, &operands->data, recipe->flags_read);
  add_flags(model, &operands->results, recipe->flags_written);
}

void find_operands(const Model *model, const Plan *plan, Operands *operands) {
  const Instruction *instruction = &plan->placed->instruction;
  const Recipe *recipe = plan->recipe;
  unsigned definitions = model->opcodes[instruction->opcode].definition_count;
  operands->address.count = operands->data.count = 0;
  operands->results.count = operands->updates.count = 0;
  FOR_BITS(i, instruction->register_operands) {
    unsigned reg = (unsigned)instruction->operands[i];
    if (recipe->address_operands >> i & 1)
      add_homes(model, i < definitions ? &operands->updates : &operands->address, reg);
    else if (i < definitions)
      add_result(model, operands, reg, !i && recipe->traits & TRAIT_FALSE_DEPENDENCY);
    else if (!(recipe->traits & TRAIT_INDEPENDENT))
      add_homes(model, &operands->data, reg);
  }
  add_implicit(model, plan, operands);
  if (plan->skips_callee)
    add(&operands->results, model->tuning->result_register);
}
