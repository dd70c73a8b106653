; RUN: CollectNames EraseMarkers EraseDeadSymbols
@dead = private constant [2 x i8] c"a\00"
@shared = private constant [6 x i8] c"@dead\00"
@public = constant [2 x i8] c"c\00"
declare void @llvm.mca.region.start(ptr)
declare void @puts(ptr)
define void @f() {
  call void @llvm.mca.region.start(ptr @dead)
  call void @llvm.mca.region.start(ptr @shared)
  call void @llvm.mca.region.start(ptr @public)
  call void @puts(ptr @shared)
  ret void
}
; CHECK-NOT: @dead =
; CHECK: @shared =
; CHECK-NEXT: @public =
; CHECK-NEXT: declare void @puts
; CHECK-NEXT: define void @f
; CHECK-NEXT: call void @puts
; CHECK-NEXT: ret void
