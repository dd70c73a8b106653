/* An instruction may be several steps. A link runs between the steps that give two instructions
 * their results, so it takes in the time of any load before either. */
#include "links.h"

/* For each step, the cycles from its issue to that of its instruction's main step. */
static void find_offsets(const Program *program, int64_t *offsets) {
  const Step *steps = steady_steps(program);
  for (size_t consumer = program->steps_per_iteration; consumer--;) {
    const Step *step = &steps[consumer];
    Part part = detail_of(program, step)->part;
    for (unsigned i = step->edge_count; i--;) {
      if (step->edges[i].kind != EDGE_INTERNAL)
        continue;
      size_t producer = consumer - step->edges[i].distance;
      int64_t lag = (int64_t)steps[producer].latency + step->edges[i].delay;
      if (part == PART_MAIN || part == PART_LOAD)
        offsets[producer] = lag + offsets[consumer];
      else if (detail_of(program, &steps[producer])->part == PART_MAIN)
        offsets[consumer] = -lag;
    }
  }
}

/* Of links that differ only in latency, the slowest stays. */
static void add_link(Links *links, Link link) {
  for (size_t i = links->count; i-- && links->items[i].consumer == link.consumer;) {
    Link *other = &links->items[i];
    if (other->producer == link.producer && other->distance == link.distance &&
        other->reg == link.reg && other->from_update == link.from_update &&
        other->to_update == link.to_update) {
      other->latency = larger(other->latency, link.latency);
      return;
    }
  }
  PUSH(*links) = link;
}

bool list_links(const Program *program, Links *links) {
  const Step *steps = steady_steps(program);
  int64_t count = (int64_t)program->steps_per_iteration;
  int64_t *offsets = calloc((size_t)count, sizeof *offsets);
  if (!offsets || !RESERVE(*links, program->edges.count)) {
    free(offsets);
    return false;
  }
  find_offsets(program, offsets);
  for (int64_t consumer = 0; consumer < count; consumer++) {
    const StepDetail *to = detail_of(program, &steps[consumer]);
    for (unsigned i = 0; i < steps[consumer].edge_count && to->part != PART_OTHER; i++) {
      const Edge *edge = &steps[consumer].edges[i];
      if (edge->kind == EDGE_INTERNAL || edge->kind == EDGE_ORDER)
        continue;
      int64_t back = (edge->distance - consumer + count - 1) / count;
      int64_t producer = consumer - edge->distance + back * count;
      const StepDetail *from = detail_of(program, &steps[producer]);
      int64_t latency = (int64_t)steps[producer].latency + edge->delay;
      add_link(links, (Link){from->instruction, to->instruction, back,
                             latency - offsets[producer] + offsets[consumer],
                             edge->kind == EDGE_REGISTER ? edge->reg : THROUGH_MEMORY,
                             from->part == PART_UPDATE, to->part == PART_UPDATE});
    }
  }
  free(offsets);
  return true;
}
