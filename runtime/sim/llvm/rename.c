/* Register renaming as llvm-mca does it, with its partial writes, zero idioms and eliminated moves.
 *
 * Every register has its own mapping. A write sets those inside it, and those around it if it
 * clears them; a read waits for the writers of all those inside it. */
#include "rules.h"

/* Waiting for a step moves it one place ahead among those that are ready; see queues.h. */
enum { ONE_PLACE = 0xFFFF, PARTIAL_WRITE = 0xFF };

typedef struct {
  const uint16_t *items;
  unsigned count;
} Registers;

static Registers inside(const Model *model, unsigned reg) {
  const Register *entry = &model->registers[reg];
  return (Registers){&model->register_lists[entry->first], entry->sub_count};
}

/* Those inside, and with `around` also those around. */
static Registers overlapping(const Model *model, unsigned reg, bool around) {
  Registers registers = inside(model, reg);
  registers.count += around ? model->registers[reg].super_count : 0;
  return registers;
}

static unsigned renamed_as(const Model *model, unsigned reg) {
  return model->renaming[reg].renamed_as ? model->renaming[reg].renamed_as : reg;
}

static StepDetail *newest_detail(Program *program) {
  return &program->details.items[program->details.count - 1];
}

static int read_advance(const Model *model, const Operation *operation, const Read *read,
                        const Write *write) {
  const Advance *advance = &model->advances[operation->class->first_advance];
  for (unsigned i = 0; i < operation->class->advance_count; i++, advance++)
    if (advance->operand == read->operand &&
        (!advance->result_kind || advance->result_kind == write->kind))
      return advance->cycles + (advance->cycles > 2 ? operation->load_delay : 0);
  return 0;
}

/* The newest step may issue `wait` cycles after the writer of `mapping` issues. */
static void wait_for(LlvmBuilder *builder, Program *program, Mapping mapping, int64_t wait,
                     unsigned operand) {
  int32_t latency = program->steps.items[mapping.writer - 1].latency;
  program_add_edge(program, program->steps.count - mapping.writer,
                   (Edge){.delay = (int32_t)larger(0, wait) - latency,
                          .boost = ONE_PLACE,
                          .reg = builder->writes.items[mapping.write].reg,
                          .kind = EDGE_REGISTER,
                          .operand = (uint8_t)operand});
}

static bool rename_read(LlvmBuilder *builder, Program *program, const Operation *operation,
                        const Read *read) {
  const Model *model = program->model;
  const Mapping *mappings = builder->mappings.items;
  unsigned reg = mappings[read->reg].alias ? mappings[read->reg].alias : read->reg;
  Registers parts = inside(model, reg);
  if (!program_reserve(program, 0, parts.count + 1))
    return false;
  Mapping seen[UINT8_MAX + 1];
  unsigned seen_count = 0;
  for (unsigned i = 0; i <= parts.count; i++) {
    Mapping mapping = mappings[i ? parts.items[i - 1] : reg];
    bool repeated = !mapping.writer;
    for (unsigned j = 0; j < seen_count && !repeated; j++)
      repeated = seen[j].writer == mapping.writer && seen[j].write == mapping.write;
    if (repeated)
      continue;
    seen[seen_count++] = mapping;
    const Write *write = &builder->writes.items[mapping.write];
    int advance = read_advance(model, operation, read, write);
    if (advance < 0)
      program->steps.items[program->steps.count - 1].flags |= STEP_LATE_READ;
    wait_for(builder, program, mapping, write->latency - advance, read->operand);
  }
  return true;
}

static void mark_zero(LlvmBuilder *builder, const Model *model, const Write *write, bool zero) {
  unsigned reg = write->clears ? renamed_as(model, write->reg) : write->reg;
  Registers others = overlapping(model, reg, write->clears);
  builder->mappings.items[reg].zero = zero;
  for (unsigned i = 0; i < others.count; i++)
    builder->mappings.items[others.items[i]].zero = zero;
}

static void demand_registers(Program *program, unsigned reg, bool needed, bool taken) {
  const Renaming *renaming = &program->model->renaming[reg];
  int cost = renaming->cost;
  program_demand(program, POOL_FILE, needed * cost, taken * cost);
  newest_detail(program)->registers[0] += (uint8_t)(taken * cost);
  if (renaming->file) {
    program_demand(program, POOL_FILE + renaming->file, needed * cost, taken * cost);
    newest_detail(program)->registers[renaming->file] += (uint8_t)(taken * cost);
  }
}

static void rename_write(LlvmBuilder *builder, Program *program, uint32_t index, bool zero) {
  const Model *model = program->model;
  Mapping *mappings = builder->mappings.items;
  const Write *write = &builder->writes.items[index];
  uint32_t writer = (uint32_t)program->steps.count;
  unsigned reg = renamed_as(model, write->reg);
  Mapping before = mappings[reg];
  int32_t latency_before = before.writer ? builder->writes.items[before.write].latency : 0;

  /* A write that merges into a wider register may not finish before that register's writer. */
  bool merges = reg != write->reg && !write->clears;
  if (merges && before.writer && before.writer != writer)
    wait_for(builder, program, before, latency_before - larger(0, write->latency - 1),
             PARTIAL_WRITE);
  demand_registers(program, reg, false, !zero && !merges);
  if (model->core->file_count > 1)
    mark_zero(builder, model, write, zero);

  /* Of one instruction's writes to a register, the slowest counts. */
  if (before.writer == writer && latency_before > write->latency)
    return;
  Registers others = overlapping(model, reg, write->clears);
  for (unsigned i = 0; i <= others.count; i++) {
    Mapping *mapping = &mappings[i ? others.items[i - 1] : reg];
    mapping->writer = writer;
    mapping->write = index;
    mapping->alias = 0;
  }
}

static bool can_eliminate(const LlvmBuilder *builder, const Model *model, const Read *from,
                          const Write *to, unsigned file) {
  const Renaming *target = &model->renaming[to->reg];
  return model->renaming[from->reg].file == file && target->file == file &&
         model->renaming[target->renamed_as].eliminates &&
         (renamed_as(model, to->reg) == to->reg || to->clears) &&
         (!(model->core->zero_moves_only >> file & 1) || builder->mappings.items[from->reg].zero);
}

/* A move has one read and one write. A swap has two of each, crossed. */
bool eliminate_move(LlvmBuilder *builder, Program *program, const Operation *operation) {
  const Model *model = program->model;
  Mapping *mappings = builder->mappings.items;
  const Read *reads = &builder->reads.items[operation->first_read];
  const Write *writes = &builder->writes.items[operation->first_write];
  unsigned count = operation->write_count;
  if (count != operation->read_count || count < 1 || count > 2)
    return false;
  StepDetail *detail = newest_detail(program);
  unsigned file = detail->move_file = model->renaming[writes[0].reg].file;
  detail->move = count == 1 ? MOVE_CANDIDATE : MOVE_CANDIDATE | MOVE_SWAP;
  for (unsigned i = 0; i < count; i++)
    if (!can_eliminate(builder, model, &reads[i], &writes[count - 1 - i], file))
      return false;

  bool zero[2];
  for (unsigned i = 0; i < count; i++) {
    unsigned from = renamed_as(model, reads[i].reg);
    unsigned to = renamed_as(model, writes[count - 1 - i].reg);
    uint16_t alias = mappings[from].alias ? mappings[from].alias : (uint16_t)from;
    Registers parts = inside(model, to);
    mappings[to].alias = alias;
    for (unsigned j = 0; j < parts.count; j++)
      mappings[parts.items[j]].alias = alias;
    zero[count - 1 - i] = mappings[reads[i].reg].zero;
  }
  for (unsigned i = 0; i < count; i++)
    mark_zero(builder, model, &writes[i], zero[i]);
  detail->move |= MOVE_ELIMINATED | (zero[0] ? MOVE_OF_ZERO : 0);
  return true;
}

bool rename_registers(LlvmBuilder *builder, Program *program, const Operation *operation,
                      bool eliminated) {
  for (unsigned i = 0; i < operation->read_count && !eliminated; i++) {
    const Read *read = &builder->reads.items[operation->first_read + i];
    if (!read->independent && !rename_read(builder, program, operation, read))
      return false;
  }
  if (!program_reserve(program, 0, operation->write_count))
    return false;
  int64_t first_write_back = operation->latency;
  for (uint32_t i = operation->first_write; i < operation->first_write + operation->write_count;
       i++) {
    first_write_back = smaller(first_write_back, builder->writes.items[i].latency);
    demand_registers(program, builder->writes.items[i].reg, true, false);
    if (!eliminated)
      rename_write(builder, program, i, operation->idiom & IDIOM_ZERO);
  }
  newest_detail(program)->first_write_back = (int32_t)first_write_back;
  return true;
}
