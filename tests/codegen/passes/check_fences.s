# RUN: PairSourceLines FindFenceRegions CheckFences
	.globl f, g
	.type f,@function
f:
# MCA-FENCE-START 1 "a.c" name="split"
	ret
	.type g,@function
g:
# MCA-FENCE-END 2 "a.c" name=
	ret
# CHECK: error: a.c:1: in function f: the start of region "split" cannot reach an end
