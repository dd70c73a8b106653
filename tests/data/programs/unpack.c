/* A decompressor's shape: a state machine with a jump table, inner loops and a cold part. */
#include <mca.h>
#include <stdlib.h>

__attribute__((cold, noinline)) void complain(int code) { __asm__ volatile("" ::"r"(code)); }

__attribute__((noinline)) long unpack(const unsigned char *in, long size, unsigned char *out) {
  const unsigned char *end = in + size;
  unsigned char *start = out;
  __builtin_mca_region_start("unpack");
  while (in < end) {
    int length;
    switch (*in++) {
    case 0:
      *out++ = *in++; /* literal */
      break;
    case 1:
      for (length = *in++; length; length--)
        *out = out[-3] + 1, out++; /* copy */
      break;
    case 2:
      out += *in++; /* skip */
      break;
    case 3:
      out[-1] ^= *in++; /* patch */
      break;
    case 4:
      while (*in) /* search */
        in += *in;
      break;
    case 5:
      out[-2] *= 3; /* scale */
      break;
    case 6:
      out[-4] -= 7; /* lower */
      break;
    case 7:
      complain(*in); /* cold */
      out = start;
      break;
    default:
      abort();
    }
  }
  __builtin_mca_region_end();
  return out - start;
}

int main(int count, char **words) {
  unsigned char out[8];
  return (int)unpack((const unsigned char *)words[0], count - 1, out + 4);
}
