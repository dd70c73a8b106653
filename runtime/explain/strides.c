/* Linear work is done exactly, and any other gives a hash of its inputs. Integers are followed
 * through memory too, where unoptimised code keeps its counters. */
#include "strides.h"

#include "bits.h"

/* The first iteration only lets copies of the last one's values settle. */
enum { ITERATIONS = 4 };

typedef unsigned __int128 Bits; /* repeated doubling wraps round */

typedef struct {
  Number address, value;
  bool written;
} Slot;

typedef struct {
  StrideLoop *loop;
  Number *registers;
  Slot *memory; /* a hash table that is never half full */
  size_t memory_mask;
  unsigned turn;                      /* which value of each course is being found */
  size_t read, write, access, update; /* the next of each list */
} Machine;

/* 60 bits, so that most addresses still fit in a word. */
static Number hashed(Number hash, Number value) {
  uint64_t state = (uint64_t)hash * 0xD1B54A32D192ED03u + (uint64_t)(value >> 64);
  state = mix(state ^ state >> 32, (uint64_t)value);
  state = mix(state ^ state >> 29, 1);
  return (state ^ state >> 32) >> 4;
}

static Number value_of(const Machine *machine, Linear linear) {
  return (Number)((Bits)machine->registers[linear.base] +
                  (Bits)machine->registers[linear.index] * (Bits)linear.scale +
                  (Bits)linear.offset);
}

static Slot *slot_at(const Machine *machine, Number address) {
  for (size_t at = (size_t)hashed(0, address);; at++) {
    Slot *slot = &machine->memory[at & machine->memory_mask];
    if (!slot->written || slot->address == address)
      return slot;
  }
}

static void store(const Machine *machine, Number address, Number value) {
  *slot_at(machine, address) = (Slot){address, value, true};
}

/* The register that a move stores: the first that it reads and that is no part of its address. */
static Number stored_value(const Machine *machine, const Action *action, Linear address,
                           Number otherwise) {
  const uint16_t *reads = machine->loop->reads.items;
  for (size_t i = machine->read; i < machine->read + action->reads; i++)
    if (reads[i] != address.base && reads[i] != address.index)
      return machine->registers[reads[i]];
  return otherwise;
}

/* Makes the accesses of an instruction whose registers hash to `inputs`, and returns its result. */
static Number access_memory(const Machine *machine, const Action *action, Number inputs) {
  const StrideLoop *loop = machine->loop;
  const Access *access = NULL;
  Number address = 0, loaded = 0;
  for (size_t i = machine->access; i < machine->access + action->accesses; i++) {
    access = &loop->accesses.items[i];
    address = value_of(machine, access->address);
    if (access->opaque)
      address = hashed(inputs, address);
    if (access->loads) {
      const Slot *slot = slot_at(machine, address);
      loaded = slot->written ? slot->value : hashed(1, address);
      loop->loaded[i].values[machine->turn] = loaded;
      inputs = hashed(inputs, loaded);
    }
    loop->addresses[i].values[machine->turn] = address;
  }
  if (action->habit == HABIT_INTEGER_MOVE && access->loads)
    return loaded;
  if (action->habit == HABIT_INTEGER_MOVE)
    inputs = stored_value(machine, action, access->address, inputs);
  if (action->habit == HABIT_MEMORY_ADD)
    store(machine, address, (Number)((Bits)loaded + (Bits)action->addend));
  else if (access->stores)
    store(machine, address, inputs);
  return inputs;
}

static void execute(const Machine *machine, const Action *action) {
  const StrideLoop *loop = machine->loop;
  Number *registers = machine->registers, result = action - loop->actions.items + 2;
  for (size_t i = machine->read; i < machine->read + action->reads; i++) {
    loop->read_values[i].values[machine->turn] = registers[loop->reads.items[i]];
    result = hashed(result, registers[loop->reads.items[i]]);
  }
  if (action->habit == HABIT_UNSEEN_CALL) {
    for (size_t reg = 1; reg < loop->register_count; reg++)
      result = hashed(result, registers[reg]);
    registers[loop->result] = result;
    return;
  }
  result = hashed(result, 0);
  if (action->accesses)
    result = access_memory(machine, action, result);

  const Update *updates = loop->updates.items;
  Number updated[MAX_UPDATES];
  for (size_t i = 0; i < action->updates; i++)
    updated[i] = value_of(machine, updates[machine->update + i].value);
  for (size_t i = machine->write; i < machine->write + action->writes; i++)
    registers[loop->writes.items[i]] = result;
  for (size_t i = 0; i < action->updates; i++)
    registers[updates[machine->update + i].target] = updated[i];
}

static void run(Machine *machine) {
  const StrideLoop *loop = machine->loop;
  for (size_t reg = 1; reg < loop->register_count; reg++)
    machine->registers[reg] = hashed(-1, (Number)reg);
  for (unsigned iteration = 0; iteration < ITERATIONS; iteration++) {
    machine->turn = iteration ? iteration - 1 : 0;
    machine->read = machine->write = machine->access = machine->update = 0;
    for (size_t place = 0; place < loop->actions.count; place++) {
      const Action *action = &loop->actions.items[place];
      execute(machine, action);
      machine->read += action->reads;
      machine->write += action->writes;
      machine->access += action->accesses;
      machine->update += action->updates;
    }
  }
}

bool strides_follow(StrideLoop *loop) {
  size_t stores = 1;
  for (size_t i = 0; i < loop->accesses.count; i++)
    stores += loop->accesses.items[i].stores;
  size_t slots = BIT(highest_bit(ITERATIONS * stores) + 2);
  Machine machine = {.loop = loop,
                     .registers = calloc(loop->register_count, sizeof(Number)),
                     .memory = calloc(slots, sizeof(Slot)),
                     .memory_mask = slots - 1};
  loop->read_values = calloc(loop->reads.count + 1, sizeof(Course));
  loop->addresses = calloc(loop->accesses.count + 1, sizeof(Course));
  loop->loaded = calloc(loop->accesses.count + 1, sizeof(Course));
  bool has_memory =
      machine.registers && machine.memory && loop->read_values && loop->addresses && loop->loaded;
  if (has_memory)
    run(&machine);
  free(machine.registers);
  free(machine.memory);
  return has_memory;
}

void strides_free(StrideLoop *loop) {
  void *owned[] = {loop->actions.items, loop->reads.items, loop->writes.items, loop->accesses.items,
                   loop->updates.items, loop->read_values, loop->addresses,    loop->loaded};
  for (size_t i = 0; i < sizeof owned / sizeof *owned; i++)
    free(owned[i]);
}
