/* The likeliest ways through part of a graph. llvmplug/flow/paths.py says where the odds come from.
 */
#ifndef MCA_ROUTES_H
#define MCA_ROUTES_H

#include "graph.h"
#include "vector.h"

enum { GOAL = -1 }; /* in place of a block: the route ends here */

/* Control may go from one block to `next`. For the route that means `to`: the same, or GOAL. */
typedef struct {
  int64_t from, next, to;
} Way;

typedef struct {
  size_t first, end; /* in `blocks` */
  double cost;       /* minus the logarithm of its probability */
} Route;

/* Start from one that is all zeros. */
typedef struct {
  Vector(Route) routes; /* likeliest first */
  Vector(int64_t) blocks;
  uint64_t total; /* how many there are in all, up to 10^15 */
} Routes;

/* Up to `most` routes from `start` to GOAL that repeat no block. `ways` are sorted by `from`. Both
 * functions return false if memory is short. */
bool find_routes(const Graph *graph, const Way *ways, size_t count, int64_t start, size_t most,
                 Routes *out);
/* The trips round the loop that has these sorted blocks, through `header`, each from its top. */
bool find_loop_routes(const Graph *graph, const uint64_t *blocks, size_t count, int64_t header,
                      size_t most, Routes *out);
void routes_free(Routes *routes);

#endif
