; RUN: NumberMarkers
@a = private constant [2 x i8] c"a\00"
define void @f(i1 %c) {
entry:
  br label %start
end:
  call void @llvm.mca.region.end(), !dbg !0
  ret void
start:
  call void @llvm.mca.region.start(ptr noundef @a) #1
  br i1 %c, label %end, label %other
other:
  call void @llvm.mca.region.end.named(ptr @a)
  ret void
}
!0 = !{}
; CHECK: call void @llvm.mca.marker(i32 0), !dbg !0, !alias.scope !{!2}
; CHECK: call void @llvm.mca.marker(i32 1), !alias.scope !{!2}
; CHECK: call void @llvm.mca.marker(i32 2), !alias.scope !{!2}
; CHECK: declare void @llvm.mca.marker(i32 immarg)
; CHECK-NEXT: !1 = distinct !{!1}
; CHECK-NEXT: !2 = distinct !{!2, !1}
; CHECK: marker 0 '' closes [1]
; CHECK-NEXT: marker 1 'a' closes []
; CHECK-NEXT: marker 2 'a' closes [1]
