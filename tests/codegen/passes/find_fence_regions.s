# RUN: FindFenceRegions
	.intel_syntax noprefix
	.type f,@function
f:
	lea rdx, [rip + .Ltable]
	jmp .Lhead
.Llatch:
# MCA-FENCE-END 2 "a.c" name=
	dec edi
.Lhead:
# MCA-FENCE-START 1 "a.c" name="r"
	js f.cold
	notrack jmp rax
.Ldead:
	int3
.Lcase:
	inc eax
	jmp .Llatch
	.section .text.unlikely
	.type f.cold,@function
f.cold:
	call abort@PLT
	hlt
	.text
	.size f, .-f
	.section .rodata
.Ltable:
	.long .Lcase-.Ltable
# CHECK: region 'r': js f.cold; notrack jmp rax; inc eax; jmp .Llatch; call abort@PLT.
