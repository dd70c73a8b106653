# RUN: FindFenceRegions
# Two copies of one start that meet at one end are one region.
	.globl f
f:	tbz w0, #3, 1f
// MCA-FENCE-START 1 "a.c" name="r"
	add x0, x0, #1; b 2f
1:	nop
// MCA-FENCE-START 1 "a.c" name="r"
	b.ne 2f
	ret
	udf #0
2:
// MCA-FENCE-END 2 "a.c" name=
	mul x0, x0, x0
# CHECK: region 'r': add x0, x0, #1; b 2f; b.ne 2f; ret.
# CHECK-NOT: region
