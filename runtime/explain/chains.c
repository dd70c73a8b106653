/* Tarjan's search finds the components, and Howard's policy iteration the slowest cycle of each.
 *
 * In that method each node follows one of its arcs, which is its policy. Every round values the
 * nodes by the cycle that they lead to, then lets each switch to an arc that leads to a slower
 * cycle, or more slowly to the same. */
#include "chains.h"

#include <stdlib.h>

#define NONE SIZE_MAX
#define EPSILON 1e-9
/* Policy iteration nearly always ends within ten rounds. Cut short, it still gives a real cycle. */
enum { MOST_ROUNDS = 64 };

typedef struct {
  size_t first_arc;    /* of those that leave it */
  size_t next_arc;     /* to search */
  size_t number, low;  /* in the order of the search, from 1; the least that it reaches */
  size_t caller;       /* the node before it on the search path */
  size_t component;    /* its root; NONE while that is open */
  size_t first_member; /* of a root: the first arc within its component */
  size_t policy;
  enum { UNSEEN, ON_WALK, VALUED } state;
  double ratio, lead; /* of the cycle that it leads to, and its lead over that */
} Node;

/* An arc within a component, to be sorted. */
typedef struct {
  size_t tail, arc;
} Member;

typedef struct {
  const Arc *arcs;
  Node *nodes;
  Member *members;
  /* Each has room for every arc. `next` links the arcs of a node, and later of a component. */
  size_t *next, *stack, *cycle, *listed;
  size_t numbered, depth;
} Search;

static void enter(Search *search, size_t at, size_t caller) {
  Node *node = &search->nodes[at];
  node->number = node->low = ++search->numbered;
  node->next_arc = node->first_arc;
  node->caller = caller;
  search->stack[search->depth++] = at;
}

static void find_components_from(Search *search, size_t at) {
  Node *nodes = search->nodes;
  for (enter(search, at, NONE); at != NONE;) {
    Node *node = &nodes[at];
    if (node->next_arc != NONE) {
      size_t head = search->arcs[node->next_arc].head;
      node->next_arc = search->next[node->next_arc];
      if (!nodes[head].number) {
        enter(search, head, at);
        at = head;
      } else if (nodes[head].component == NONE && nodes[head].number < node->low) {
        node->low = nodes[head].number;
      }
      continue;
    }
    while (node->low == node->number && node->component == NONE)
      nodes[search->stack[--search->depth]].component = at;
    at = node->caller;
    if (at != NONE && node->low < nodes[at].low)
      nodes[at].low = node->low;
  }
}

/* Values the tail of an arc from its head. */
static void value_by(const Search *search, size_t index) {
  const Arc *arc = &search->arcs[index];
  Node *tail = &search->nodes[arc->tail], *head = &search->nodes[arc->head];
  tail->ratio = head->ratio;
  tail->lead = head->lead + (double)arc->latency - head->ratio * (double)arc->distance;
  tail->state = VALUED;
}

/* Starting each cycle at its lowest node keeps values steady from round to round. */
static void value_cycle(const Search *search, const size_t *walk, size_t length, Recurrence *best) {
  int64_t latency = 0, distance = 0;
  size_t first = 0;
  for (size_t i = 0; i < length; i++) {
    const Arc *arc = &search->arcs[walk[i]];
    latency += arc->latency;
    distance += arc->distance;
    first = arc->tail < search->arcs[walk[first]].tail ? i : first;
  }
  Node *start = &search->nodes[search->arcs[walk[first]].tail];
  start->ratio = (double)latency / (double)(distance > 1 ? distance : 1);
  start->lead = 0;
  start->state = VALUED;
  for (size_t i = length; --i;)
    value_by(search, walk[(first + i) % length]);
  if (best->cycle_length && start->ratio <= best->cycles)
    return;
  best->cycles = start->ratio;
  best->cycle_length = length;
  for (size_t i = 0; i < length; i++)
    search->cycle[i] = walk[(first + i) % length];
}

/* Values every node under the present policy, and finds the slowest of its cycles. */
static void evaluate(const Search *search, Recurrence *best) {
  Node *nodes = search->nodes;
  size_t *walk = search->stack;
  best->cycle_length = 0;
  for (size_t i = 0; i < best->arc_count; i++)
    nodes[search->members[i].tail].state = UNSEEN;
  for (size_t i = 0; i < best->arc_count; i++) {
    size_t at = search->members[i].tail, length = 0;
    for (; nodes[at].state == UNSEEN; at = search->arcs[nodes[at].policy].head) {
      nodes[at].state = ON_WALK;
      walk[length++] = nodes[at].policy;
    }
    if (nodes[at].state == ON_WALK) {
      size_t end = length;
      while (search->arcs[walk[--length]].tail != at)
        continue;
      value_cycle(search, walk + length, end - length, best);
    }
    while (length)
      value_by(search, walk[--length]);
  }
}

/* Returns whether any node switched. */
static bool improve(const Search *search, size_t count) {
  bool switched = false;
  for (size_t i = 0; i < count; i++) {
    const Arc *arc = &search->arcs[search->members[i].arc];
    Node *tail = &search->nodes[arc->tail], *head = &search->nodes[arc->head];
    double lead = head->lead + ((double)arc->latency - head->ratio * (double)arc->distance);
    if (head->ratio > tail->ratio || (head->ratio == tail->ratio && lead > tail->lead + EPSILON)) {
      tail->policy = search->members[i].arc;
      tail->ratio = head->ratio;
      tail->lead = lead;
      switched = true;
    }
  }
  return switched;
}

/* Most arcs point forward, so going backward carries a gain through the body in one round. */
static int latest_tail_first(const void *left, const void *right) {
  const Member *a = left, *b = right;
  return a->tail != b->tail ? (a->tail < b->tail ? 1 : -1) : (a->arc < b->arc ? -1 : 1);
}

static Recurrence solve(const Search *search, size_t first_arc) {
  Recurrence best = {.cycle = search->cycle, .arcs = search->listed};
  for (size_t arc = first_arc; arc != NONE; arc = search->next[arc]) {
    search->members[best.arc_count] = (Member){search->arcs[arc].tail, arc};
    search->listed[best.arc_count++] = search->nodes[search->arcs[arc].tail].policy = arc;
  }
  qsort(search->members, best.arc_count, sizeof(Member), latest_tail_first);
  unsigned round = 0;
  do
    evaluate(search, &best);
  while (improve(search, best.arc_count) && ++round < MOST_ROUNDS);
  return best;
}

static void group_by_component(Search *search, size_t count) {
  const Arc *arcs = search->arcs;
  Node *nodes = search->nodes;
  for (size_t i = 0; i < count; i++) {
    search->next[i] = nodes[arcs[i].tail].first_arc;
    nodes[arcs[i].tail].first_arc = i;
  }
  for (size_t i = 0; i < count; i++)
    if (!nodes[arcs[i].tail].number)
      find_components_from(search, arcs[i].tail);
  for (size_t i = count; i--;) {
    size_t root = nodes[arcs[i].tail].component;
    if (root == nodes[arcs[i].head].component) {
      search->next[i] = nodes[root].first_member;
      nodes[root].first_member = i;
    }
  }
}

bool find_recurrences(const Arc *arcs, size_t count, bool found(void *, const Recurrence *),
                      void *context) {
  size_t node_count = 1, room = count + 1;
  for (size_t i = 0; i < count; i++) {
    node_count = arcs[i].tail < node_count ? node_count : arcs[i].tail + 1;
    node_count = arcs[i].head < node_count ? node_count : arcs[i].head + 1;
  }
  Node *nodes = calloc(node_count, sizeof *nodes);
  Member *members = calloc(room, sizeof *members);
  size_t *lists = calloc(4 * room, sizeof *lists);
  bool done = nodes && members && lists;
  if (done) {
    Search search = {arcs, nodes, members, lists, lists + room, lists + 2 * room, lists + 3 * room,
                     0,    0};
    for (Node *node = nodes; node < nodes + node_count; node++)
      node->first_arc = node->component = node->first_member = NONE;
    group_by_component(&search, count);
    for (size_t i = 0; i < count && done; i++)
      if (nodes[nodes[arcs[i].tail].component].first_member == i) {
        Recurrence recurrence = solve(&search, i);
        done = found(context, &recurrence);
      }
  }
  free(nodes);
  free(members);
  free(lists);
  return done;
}
