/* The dot product of dot.c with 32 partial sums: four vectors of eight, which do not wait for each
 * other. The order of additions is spelt out, so it needs no -ffast-math. */
#include <mca.h>

enum { LANES = 32 };

float dot(int n, const float *a, const float *b) {
  float partial[LANES] = {0};
  int i = 0;
  __builtin_mca_region_start("dot");
  for (; i + LANES <= n; i += LANES)
#pragma GCC unroll 32
    for (int lane = 0; lane < LANES; lane++)
      partial[lane] += a[i + lane] * b[i + lane];
  __builtin_mca_region_end();
  float sum = 0;
  for (; i < n; i++)
    sum += a[i] * b[i];
  for (int lane = 0; lane < LANES; lane++)
    sum += partial[lane];
  return sum;
}
