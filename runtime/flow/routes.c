/* A depth-first search drops the ways that close inner loops and those that cannot reach the goal,
 * and gives each block its least cost to the goal. The likeliest route then takes the cheapest way
 * at every block. Each further one follows an earlier route for some blocks, takes one other way,
 * and goes on by the cheapest. */
#include "routes.h"

#include <math.h>

#define FALLS_THROUGH 0.7
#define FORWARD 0.3
#define BACKWARD 1.5
#define COLD 0.01
#define HAS_CALL 0.5
#define MOST_COUNTED 1000000000000000u

/* A way on from a block, and the least cost to the goal by it. */
typedef struct Choice {
  double cost;
  struct Node *to;
} Choice;

/* A block that has ways, kept at the index of its first; or the goal. */
typedef struct Node {
  int64_t block;
  size_t next_way;
  struct Node *caller;  /* on the search path */
  struct Node *chooser; /* the last block that listed it as a choice, at `listed` */
  Choice *choices, *listed;
  size_t choice_count;
  double cost;
  uint64_t total; /* of routes from here; 0 until it is known to reach the goal */
  bool visited;
} Node;

typedef struct {
  double cost;
  size_t earlier, shared; /* so many blocks of a route that starts there */
  const Node *next;
} Candidate;

typedef struct {
  const Graph *graph;
  const Way *ways;
  size_t count;
  Node *nodes; /* the goal comes last */
  Choice *choices;
  Vector(Candidate) candidates;
} Search;

/* Sorts blocks by address, with cold parts last. */
static bool lies_before(const Graph *graph, int64_t first, int64_t second) {
  uint64_t a = graph->blocks[first].part, b = graph->blocks[second].part;
  return a != b ? a < b : first < second;
}

static double weight_of(const Graph *graph, Way way) {
  if (way.next == GOAL)
    return 1;
  const Block *here = &graph->blocks[way.from], *there = &graph->blocks[way.next];
  if (there->part > here->part)
    return COLD;
  double weight = here->flow != FLOW_BRANCH                ? 1
                  : there->begin == here->end              ? FALLS_THROUGH
                  : lies_before(graph, way.from, way.next) ? FORWARD
                                                           : BACKWARD;
  return there->calls ? weight * HAS_CALL : weight;
}

/* NULL for a block with no ways. */
static Node *node_of(const Search *search, int64_t block) {
  if (block == GOAL)
    return &search->nodes[search->count];
  size_t at = lower_bound(search->ways, search->count, sizeof(Way), (uint64_t)block);
  return at < search->count && search->ways[at].from == block ? &search->nodes[at] : NULL;
}

static bool is_way_of(const Search *search, size_t way, const Node *node) {
  return way < search->count && search->ways[way].from == node->block;
}

static int cheapest_first(const void *left, const void *right) {
  const Choice *a = left, *b = right;
  return (a->cost != b->cost ? a->cost < b->cost : a->to->block < b->to->block) ? -1 : 1;
}

/* Once all that it leads to has been searched. A choice holds its weight until all are known. */
static void settle(const Search *search, Node *node) {
  size_t first = (size_t)(node - search->nodes);
  Choice *choices = node->choices = &search->choices[first];
  for (size_t way = first; is_way_of(search, way, node); way++) {
    Node *to = node_of(search, search->ways[way].to);
    if (!to || !to->total)
      continue;
    if (to->chooser != node)
      to->listed = &choices[node->choice_count++];
    to->chooser = node;
    *to->listed = (Choice){weight_of(search->graph, search->ways[way]), to};
  }
  double whole = 0;
  for (size_t i = 0; i < node->choice_count; i++)
    whole += choices[i].cost;
  for (size_t i = 0; i < node->choice_count; i++) {
    choices[i].cost = choices[i].to->cost - log(choices[i].cost / whole);
    node->total += choices[i].to->total;
    node->total = node->total < MOST_COUNTED ? node->total : MOST_COUNTED;
  }
  qsort(choices, node->choice_count, sizeof *choices, cheapest_first);
  node->cost = node->choice_count ? choices->cost : 0;
}

static void search_from(const Search *search, Node *node) {
  for (node->visited = true; node;) {
    if (!is_way_of(search, node->next_way, node)) {
      settle(search, node);
      node = node->caller;
      continue;
    }
    Node *next = node_of(search, search->ways[node->next_way++].to);
    if (next && !next->visited) {
      next->visited = true;
      next->caller = node;
      node = next;
    }
  }
}

/* The cheapest, and of equals the earliest. */
static Candidate *best_candidate(const Search *search) {
  Candidate *best = NULL;
  for (size_t i = 0; i < search->candidates.count; i++) {
    Candidate *one = &search->candidates.items[i];
    best = one->next && (!best || one->cost < best->cost) ? one : best;
  }
  return best;
}

static bool add_route(Search *search, Candidate taken, bool is_last, Routes *out) {
  size_t first = out->blocks.count;
  if (!RESERVE(out->routes, 1) || !RESERVE(out->blocks, taken.shared))
    return false;
  for (size_t i = 0; i < taken.shared; i++)
    PUSH(out->blocks) = out->blocks.items[taken.earlier + i];
  for (const Node *node = taken.next; node->block != GOAL; node = node->choices->to) {
    if (!RESERVE(out->blocks, 1) || !RESERVE(search->candidates, node->choice_count))
      return false;
    PUSH(out->blocks) = node->block;
    for (size_t i = 1; i < node->choice_count && !is_last; i++)
      PUSH(search->candidates) = (Candidate){taken.cost + node->choices[i].cost - node->cost, first,
                                             out->blocks.count - first, node->choices[i].to};
  }
  PUSH(out->routes) = (Route){first, out->blocks.count, taken.cost};
  return true;
}

static bool list_routes(Search *search, Node *start, size_t most, Routes *out) {
  if (start)
    search_from(search, start);
  out->total = start ? start->total : 0;
  Candidate first = {out->total ? start->cost : 0, 0, 0, start};
  for (Candidate *best = out->total ? &first : NULL; best && out->routes.count < most;
       best = best_candidate(search)) {
    Candidate taken = *best;
    best->next = NULL;
    if (!add_route(search, taken, out->routes.count + 1 == most, out))
      return false;
  }
  return true;
}

bool find_routes(const Graph *graph, const Way *ways, size_t count, int64_t start, size_t most,
                 Routes *out) {
  Search search = {
      graph, ways, count, malloc((count + 1) * sizeof(Node)), malloc((count + 1) * sizeof(Choice)),
      {0}};
  out->routes.count = out->blocks.count = 0;
  bool done = search.nodes && search.choices;
  if (done) {
    for (size_t i = 0; i < count; i++)
      search.nodes[i] = (Node){.block = ways[i].from, .next_way = i};
    search.nodes[count] = (Node){.block = GOAL, .total = 1, .visited = true};
    done = list_routes(&search, node_of(&search, start), most, out);
  }
  free(search.nodes);
  free(search.choices);
  free(search.candidates.items);
  return done;
}

static void reverse(int64_t *first, int64_t *end) {
  while (first < --end) {
    int64_t swapped = *first;
    *first++ = *end;
    *end = swapped;
  }
}

/* A rotated loop is entered in the middle, but its backward branch belongs last. */
static void start_at_top(const Graph *graph, int64_t *first, int64_t *end) {
  int64_t *top = first;
  for (int64_t *block = first; block < end; block++)
    top = lies_before(graph, *block, *top) ? block : top;
  if (top == first)
    return;
  reverse(first, top);
  reverse(top, end);
  reverse(first, end);
}

bool find_loop_routes(const Graph *graph, const uint64_t *blocks, size_t count, int64_t header,
                      size_t most, Routes *out) {
  Vector(Way) ways = {0};
  bool done = RESERVE(ways, 1);
  if (done && count == 1)
    PUSH(ways) = (Way){(int64_t)*blocks, GOAL, GOAL};
  for (size_t i = 0; done && count > 1 && i < count; i++) {
    const Block *block = &graph->blocks[blocks[i]];
    done = RESERVE(ways, block->end_edge - block->first_edge);
    for (size_t edge = block->first_edge; done && edge < block->end_edge; edge++) {
      int64_t next = (int64_t)graph->edges[edge];
      size_t at = lower_bound(blocks, count, sizeof *blocks, (uint64_t)next);
      if (at < count && blocks[at] == (uint64_t)next)
        PUSH(ways) = (Way){(int64_t)blocks[i], next, next == header ? GOAL : next};
    }
  }
  done = done && find_routes(graph, ways.items, ways.count, header, most, out);
  for (size_t i = 0; done && i < out->routes.count; i++)
    start_at_top(graph, out->blocks.items + out->routes.items[i].first,
                 out->blocks.items + out->routes.items[i].end);
  free(ways.items);
  return done;
}

void routes_free(Routes *routes) {
  free(routes->routes.items);
  free(routes->blocks.items);
}
