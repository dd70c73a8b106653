/* A dot product, marked for analysis:
 *
 *   mca-cc -O3 -march=x86-64-v3 examples/dot.c -o dot && mca analyze dot --cpu skylake
 */
#include <mca.h>
#include <stdio.h>

__attribute__((noinline)) float dot(int n, const float *a, const float *b) {
  float sum = 0;
  __builtin_mca_region_start("dot");
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  __builtin_mca_region_end();
  return sum;
}

int main(int argc, char **argv) {
  static float a[1024], b[1024];
  int n = 1024 / argc; /* unknown to the compiler, which would otherwise specialise dot */
  (void)argv;
  for (int i = 0; i < n; i++) {
    a[i] = (float)(i % 8);
    b[i] = 0.5f;
  }
  printf("%g\n", dot(n, a, b));
  return 0;
}
