# RUN: AgreeOnChecksums
	.file 0 "/d" "a.c" md5 0x00112233445566778899aabbccddeeff
	.file 1 "/d" "b.h"
# CHECK: .file 0 "/d" "a.c"
# CHECK-NOT: md5
