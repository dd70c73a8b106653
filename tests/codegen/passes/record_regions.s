# RUN: FindCommentRegions RecordRegions RetireMarkers
	.file "a.c"
	.globl f
f:
	nop
# LLVM-MCA-BEGIN r
	incl %eax
# LLVM-MCA-END
	ret
# CHECK: f:
# CHECK-NEXT: [[BEGIN:.Lmca0_[0-9]+]]:; nop
# CHECK-NEXT: # llvm-mca-begin r
# CHECK-NEXT: [[LOW:.Lmca0_[0-9]+]]:; incl %eax
# CHECK-NEXT: [[HIGH:.Lmca0_[0-9]+]]:;# llvm-mca-end
# CHECK-NEXT: ret
# CHECK-NEXT: .pushsection .mca_code_segments,"o?",@progbits,[[BEGIN]];
# CHECK-SAME: .long [[LOW]]-[[BEGIN]]; .long [[HIGH]]-[[BEGIN]];
# CHECK-SAME: .popsection;
# CHECK: region 'r': incl %eax.
