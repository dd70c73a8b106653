# RUN: PairSourceLines FindFenceRegions
# The inner end was unreachable in this copy. Its line is known from another function.
	.globl f
f:
# MCA-FENCE-START 1 "a.c" name="outer"
# MCA-FENCE-START 2 "a.c" name="inner"
	incl %eax
# MCA-FENCE-END 4 "a.c" name=
	ret
	.globl g
g:
# MCA-FENCE-END 3 "a.c" name=
	ret
# CHECK: region 'outer': incl %eax.
