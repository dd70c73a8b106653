# RUN: DropDebugInfo
	.file "a.c"
	.type f,@function
f:
	.file 1 "a.c"
	.loc 1 3 0
	ret
	.size f, .-f
	.section .debug_info,"",@progbits
	.long 12
	.section .debug_gdb_scripts,"MS",@progbits,1
	.byte 1
# CHECK: .file "a.c"
# CHECK-NOT: .file
# CHECK-NOT: .loc
# CHECK: .size f
# CHECK-NEXT: .section .debug_gdb_scripts
# CHECK-NEXT: .byte 1
