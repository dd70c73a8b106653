; RUN: UseInitArrays
@inline = linkonce_odr global i32 0, comdat, align 4
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @a, ptr @inline }, { i32, ptr, ptr } { i32 200, ptr @b, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @c, ptr null }]
; CHECK: @inline =
; CHECK-NEXT: private global ptr @a, section ".init_array", comdat($inline), align 8
; CHECK-NEXT: private global ptr @b, section ".init_array.200", align 8
; CHECK-NEXT: private global ptr @c, section ".fini_array", align 8
; CHECK-NOT: @llvm.global
