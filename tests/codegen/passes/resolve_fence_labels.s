# RUN: ResolveFenceLabels FindFenceRegions
	.type f,@function
f:
	nop
.Lpcsection0:
	incl %eax
.Lpcsection1:
	retq
	.size f, .-f
	.section mca.markers,"awo",@progbits,.text
.Lpcsection_base0:
	.long .Lpcsection1-.Lpcsection_base0
	.long 1
.Lpcsection_base1:
	.long .Lpcsection0-.Lpcsection_base1
	.long 0
	.text
# CHECK: nop
# CHECK-NEXT: incl %eax
# CHECK-NEXT: retq
# CHECK-NEXT: .size
# CHECK-NEXT: .text
# CHECK: region 'r': incl %eax.
