/* A slot is written once, so readers need no lock. What finds no free slot is not remembered. */
#include "memo.h"

#include <string.h>

enum { EMPTY, BEING_WRITTEN, WRITTEN };
enum { PROBES = 4, MOST_SLOTS = 1 << 17 };

static void absorb(Fingerprint *hash, uint64_t value) {
  unsigned __int128 product = (unsigned __int128)(hash->low ^ value) * 0x9E3779B97F4A7C15u;
  hash->low = hash->high ^ (uint64_t)(product >> 64) ^ (uint64_t)product;
  hash->high = (uint64_t)product + 0xD1B54A32D192ED03u;
}

static void absorb_pair(Fingerprint *hash, int64_t first, int64_t second) {
  absorb(hash, (uint64_t)first << 32 | (uint32_t)second);
}

static void absorb_lanes(Fingerprint *hash, Lanes lanes) {
  uint64_t halves[2];
  memcpy(halves, &lanes, sizeof halves);
  absorb(hash, halves[0]);
  absorb(hash, halves[1]);
}

Fingerprint fingerprint_of(const Program *program) {
  Fingerprint hash = {program->steps.count, program->lap_start};
  absorb_pair(&hash, (int64_t)program->notes.count, program->credit_limit);
  absorb_pair(&hash, (int64_t)program->steps_per_iteration, program->lane_vectors);
  absorb_pair(&hash, program->width, program->retire_width);
  absorb_pair(&hash, program->micro_op_queue, program->decoder_throughput);
  absorb_pair(&hash, program->ring_size, program->longest_delay);
  absorb(&hash, program->free_ports);
  for (unsigned i = 0; i < program->lane_vectors; i++) {
    absorb_lanes(&hash, program->window[i]);
    absorb_lanes(&hash, program->intakes[i]);
  }
  for (size_t at = 0; at < program->steps.count; at++) {
    const Step *step = &program->steps.items[at];
    const StepDetail *detail = &program->details.items[at];
    absorb_pair(&hash, step->latency, step->fetch_cost);
    absorb_pair(&hash, step->port_choices, detail->first_write_back);
    absorb_pair(&hash, (uint32_t)detail->usage << 16 | step->edge_count,
                step->bus_cycle << 16 | step->retire_slots << 8 | step->flags);
    absorb_pair(&hash, step->slots_needed, step->slots_taken);
    absorb(&hash, detail->buffers);
    for (unsigned i = 0; i < program->lane_vectors; i++) {
      absorb_lanes(&hash, step->demand[i].needed);
      absorb_lanes(&hash, step->demand[i].taken);
    }
    for (const Edge *edge = step->edges; edge < step->edges + step->edge_count; edge++)
      absorb_pair(&hash, edge->delay, (uint32_t)edge->distance << 16 | edge->boost);
  }
  return hash;
}

bool memo_open(Memo *memo, size_t blocks) {
  size_t slots = (size_t)smaller(MOST_SLOTS, (int64_t)BIT(highest_bit(blocks + 1) + 1));
  *memo = (Memo){calloc(slots, sizeof *memo->slots), slots - 1};
  return memo->slots;
}

bool memo_find(const Memo *memo, Fingerprint key, Outcome *outcome) {
  for (unsigned probe = 0; probe < PROBES; probe++) {
    Remembered *slot = &memo->slots[(key.low + probe) & memo->mask];
    if (atomic_load(&slot->state) == WRITTEN && slot->key.low == key.low &&
        slot->key.high == key.high) {
      *outcome = slot->outcome;
      return true;
    }
  }
  return false;
}

void memo_add(Memo *memo, Fingerprint key, Outcome outcome) {
  for (unsigned probe = 0; probe < PROBES; probe++) {
    Remembered *slot = &memo->slots[(key.low + probe) & memo->mask];
    if (atomic_compare_exchange_strong(&slot->state, &(int){EMPTY}, BEING_WRITTEN)) {
      slot->key = key;
      slot->outcome = outcome;
      atomic_store(&slot->state, WRITTEN);
      return;
    }
  }
}
