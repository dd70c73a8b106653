/* One function for each way in which markers may stand to the code. */
#include <mca.h>
#include <string.h>

void to_call(char *restrict to, const char *restrict from, long n) {
  __builtin_mca_region_start("to_call");
  for (long i = 0; i < n; i++)
    to[i] = from[i];
  __builtin_mca_region_end();
}

int folded(int x) {
  int unused;
  __builtin_mca_region_start("folded");
  unused = x * 3;
  __builtin_mca_region_end();
  (void)unused;
  return x;
}

int two_entries(const int *p, int n) {
  int sum = 0;
  __builtin_mca_region_start("two_entries");
  if (n & 1)
    goto odd;
  do {
    sum = sum * 3 + *p++;
  odd:
    sum ^= *p++;
  } while (*p);
  __builtin_mca_region_end();
  return sum;
}

long overlapping(long a, long b) {
  __builtin_mca_region_start("first");
  a = a * a; /* first only */
  __builtin_mca_region_start("second");
  a = a / b; /* both */
  __builtin_mca_region_end("first");
  a = a << b; /* second only */
  __builtin_mca_region_end();
  return a * b;
}

__attribute__((noinline)) static int leaf(int x) { return x * x + 1; }
int outside(int);

int calling(const int *p) {
  int sum = 0;
  __builtin_mca_region_start("calling");
  while (*p)
    sum += leaf(*p++) + outside(sum);
  __builtin_mca_region_end();
  return sum;
}

static inline __attribute__((always_inline)) int length(const int *p) {
  int n = 0;
  __builtin_mca_region_start("length");
  for (; *p; p += *p)
    n++;
  __builtin_mca_region_end();
  return n;
}

int twice(const int *p, const int *q) {
  int first = length(p);
  return first * length(q + first);
}

int threaded(const unsigned char *code) {
  static const void *const handlers[] = {&&add, &&shift, &&stop};
  int value = 0;
  __builtin_mca_region_start("threaded");
  goto *handlers[*code++];
add:
  value += *code++; /* add */
  goto *handlers[*code++];
shift:
  value <<= 3; /* shift */
  goto *handlers[*code++];
stop:
  __builtin_mca_region_end();
  return value;
}

void either(volatile int *p, int x) {
  __builtin_mca_region_start("either");
  if (x)
    p[0] = p[1]; /* then */
  else
    p[3] = 7, p[4] = 8; /* else */
  p[2] = 0, p[5] = 1, p[6] = 2;
  __builtin_mca_region_end();
}

void runs(const unsigned char *in, unsigned char *out, long n) {
  __builtin_mca_region_start("runs");
  while (n--)
    if (*in++ > 127)
      for (; *in; in += *in)
        ++*out;
  __builtin_mca_region_end();
}

void two_loops(int *p, const int *q) {
  for (; *p; p += *p)
    p[1] = 0;
  for (; *q; q += *q)
    *p++ = *q;
}
