/* Decodes, compiles and runs each block of a batch, reusing one simulator's memory. */
#include "batch.h"

typedef Vector(Placed) Decoded;

static void refuse(const Batch *batch, Prediction *prediction, const Placed *placed) {
  prediction->refusal = REFUSED_UNSUPPORTED;
  prediction->offset = placed->address;
  prediction->opcode = placed->instruction.opcode;
  prediction->requirement = decode_requirement(batch->model->decoder, &placed->instruction);
}

static bool decode_block(const Batch *batch, Prediction *prediction, Decoded *code) {
  const Decoder *decoder = batch->model->decoder;
  Table block = prediction->block;
  code->count = 0;
  prediction->refusal = block.size ? ACCEPTED : REFUSED_EMPTY;
  for (size_t offset = 0; offset < block.size && !prediction->refusal;) {
    if (!RESERVE(*code, 1))
      return false;
    Placed *placed = &PUSH(*code);
    placed->address = prediction->offset = offset;
    if (code->count > batch->most_instructions)
      prediction->refusal = REFUSED_TOO_LONG;
    else if (!decode_instruction(decoder, block.bytes + offset, block.size - offset,
                                 &placed->instruction))
      prediction->refusal = REFUSED_UNDECODABLE;
    else if (batch->lacking.size &&
             batch->lacking.bytes[decode_requirement(decoder, &placed->instruction)])
      refuse(batch, prediction, placed);
    else
      offset += placed->instruction.length;
  }
  return true;
}

static bool branches_to_start(const Decoder *decoder, const Placed *last) {
  int64_t target = 0;
  Flow flow = decode_flow(decoder, &last->instruction, &target);
  return (flow == FLOW_BRANCH || flow == FLOW_JUMP) && last->address + (uint64_t)target == 0;
}

static Status predict(const Batch *batch, Simulator *simulator, Decoded *code,
                      Prediction *prediction, Interrupt interrupt) {
  enum { CALL_LATENCY = 100 };
  if (!decode_block(batch, prediction, code))
    return OUT_OF_MEMORY;
  if (prediction->refusal)
    return DONE;
  Settings settings = {.iterations = batch->iterations,
                       .loop =
                           branches_to_start(batch->model->decoder, &code->items[code->count - 1]),
                       .no_alias = true,
                       .call_latency = CALL_LATENCY};
  Status status =
      simulator_compile(simulator, batch->model, (Code){code->items, code->count}, &settings);
  if (status == UNSUPPORTED) {
    refuse(batch, prediction, &code->items[simulator->program.unsupported]);
    return DONE;
  }
  return status != DONE
             ? status
             : simulator_run(simulator, &settings, NULL, interrupt, &prediction->outcome);
}

Status predict_batch(const Batch *batch, Prediction *predictions, size_t count,
                     Interrupt interrupt) {
  Simulator simulator = {0};
  Decoded code = {0};
  Status status = DONE;
  for (size_t i = 0; i < count && status == DONE; i++)
    status = predict(batch, &simulator, &code, &predictions[i], interrupt);
  simulator_free(&simulator);
  free(code.items);
  return status;
}
