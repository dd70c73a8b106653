/* Marks code for `mca analyze`, in C and C++, under gcc and clang:
 *
 *     __builtin_mca_region_start("name");
 *     for (...) { ... }
 *     __builtin_mca_region_end();
 *
 * The name is a string literal, and optional on both markers. Regions may nest, and may overlap if
 * the end is named.
 *
 * A marker generates no code. It declares a local enumeration, whose debug information records the
 * marker's file and line and, in its enumerators, the first 64 bytes of the name.
 *
 * SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception */
#ifndef MCA_H
#define MCA_H

#pragma GCC system_header

#define __builtin_mca_region_start(...) __MCA_MARKER(__mca_region_start, "" __VA_ARGS__)
#define __builtin_mca_region_end(...) __MCA_MARKER(__mca_region_end, "" __VA_ARGS__)

/* A statement expression, because `do { } while (0)` changes clang's code at -O0. */
#define __MCA_MARKER(tag, s) \
  __extension__({ \
    enum tag { \
      __mca_length = sizeof(s) - 1, \
      __MCA_WORD(s, 0), __MCA_WORD(s, 4), __MCA_WORD(s, 8), __MCA_WORD(s, 12), \
      __MCA_WORD(s, 16), __MCA_WORD(s, 20), __MCA_WORD(s, 24), __MCA_WORD(s, 28), \
      __MCA_WORD(s, 32), __MCA_WORD(s, 36), __MCA_WORD(s, 40), __MCA_WORD(s, 44), \
      __MCA_WORD(s, 48), __MCA_WORD(s, 52), __MCA_WORD(s, 56), __MCA_WORD(s, 60) \
    }; \
    (void)(enum tag)0; \
  })

/* Four bytes of the name, lowest first. Past its end the name repeats, to stay in bounds. */
#define __MCA_WORD(s, i) \
  __mca_bytes_##i = __builtin_constant_p(__MCA_BYTE(s, i)) \
      ? __MCA_BYTE(s, i) | __MCA_BYTE(s, i + 1) << 8 | \
        __MCA_BYTE(s, i + 2) << 16 | __MCA_BYTE(s, i + 3) << 24 \
      : 0

#if defined(__clang__) || (defined(__cplusplus) && __cplusplus >= 201103L)
#define __MCA_BYTE(s, i) (s[(i) % sizeof(s)] & 255u)
#elif defined(__cplusplus)
#define __MCA_BYTE(s, i) 0 /* g++ folds no strings in C++98: the name is read from the source */
#else
/* gcc's C front end does not fold a subscript of a string, but it folds strspn. So each bit of a
 * byte is a test against the printable ASCII characters that have it. Other bytes read as zero. */
#define __MCA_BIT(s, i, bit, set) !!__builtin_strspn(s + (i) % sizeof(s), set) << bit
#define __MCA_BYTE(s, i) \
  (__MCA_BIT(s, i, 0, "!#%')+-/13579;=?ACEGIKMOQSUWY[]_acegikmoqsuwy{}") | \
   __MCA_BIT(s, i, 1, "\"#&'*+./2367:;>?BCFGJKNORSVWZ[^_bcfgjknorsvwz{~") | \
   __MCA_BIT(s, i, 2, "$%&',-./4567<=>?DEFGLMNOTUVW\\]^_defglmnotuvw|}~") | \
   __MCA_BIT(s, i, 3, "()*+,-./89:;<=>?HIJKLMNOXYZ[\\]^_hijklmnoxyz{|}~") | \
   __MCA_BIT(s, i, 4, "0123456789:;<=>?PQRSTUVWXYZ[\\]^_pqrstuvwxyz{|}~") | \
   __MCA_BIT(s, i, 5, " !\"#$%&'()*+,-./0123456789:;<=>?`abcdefghijklmnopqrstuvwxyz{|}~") | \
   __MCA_BIT(s, i, 6, "@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`abcdefghijklmnopqrstuvwxyz{|}~"))
#endif

#endif
