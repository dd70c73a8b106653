/* Intel cores bind each micro-op to one port as they rename it, by counting what already waits for
 * each. The rule is the one that Abel and Reineke measured ("uiCA: Accurate Throughput Prediction
 * of Basic Blocks on Recent Intel Microarchitectures", ICS 2022): even slots of a cycle take the
 * least used port and odd slots the next, unless that is far behind; load ports alternate. */
#ifndef MCA_BINDING_H
#define MCA_BINDING_H

#include "pipeline.h"

INLINE unsigned choose_port(Binding *binding, uint32_t choices, unsigned slot) {
  enum { FAR_BEHIND = 3 };
  if (choices & ALTERNATE_PORTS) {
    choices &= ~ALTERNATE_PORTS;
    uint32_t later = choices & binding->load_turn;
    unsigned port = lowest_bit(later ? later : choices);
    binding->load_turn = ~(uint32_t)1 << port;
    return port;
  }
  if (!(choices & (choices - 1)))
    return lowest_bit(choices);
  /* Keys order ports by use, then from the highest down. */
  int64_t least = INT32_MAX, second = INT32_MAX;
  FOR_BITS(port, choices) {
    int64_t key = binding->seen.of[port] * BOUND_PORTS + (BOUND_PORTS - 1 - (int)port);
    second = smaller(second, larger(least, key));
    least = smaller(least, key);
  }
  bool takes_second = slot & ((second >> 4) - (least >> 4) < FAR_BEHIND);
  return ~(takes_second ? second : least) & (BOUND_PORTS - 1);
}

INLINE void bind_port(Pipeline *pipeline, Entry *entry, unsigned slot) {
  const Program *program = pipeline->program;
  uint32_t choices = entry->step->port_choices;
  unsigned port = choose_port(&pipeline->binding, choices, slot);
  entry->port = (uint16_t)port;
  pipeline->binding.waiting.of[port]++;
  if (choices & (choices - 1))
    entry->queue = &pipeline->queues.items[program->port_queues[port]];
}

#endif
