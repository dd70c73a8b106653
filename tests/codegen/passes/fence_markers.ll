; RUN: FenceMarkers HoistModuleAssembly
module asm ".ascii \22x\22"
define void @f() {
  tail call void @llvm.mca.marker(i32 1) #3, !dbg !4, !alias.scope !5
  tail call void @llvm.mca.marker(i32 1), !alias.scope !6
  ret void
}
; CHECK-NOT: module asm
; CHECK: define void @f
; CHECK-NEXT: call void asm sideeffect "", ""() nomerge nounwind, !dbg !4
; CHECK-NEXT: fence syncscope("singlethread") seq_cst, !pcsections !{!"mca.markers", !{i32 0}}, !dbg !4
; CHECK-NEXT: call void asm sideeffect
; CHECK: !{i32 1}
; CHECK: fence of marker 1 in !5
; CHECK-NEXT: fence of marker 1 in !6
; CHECK-NEXT: hoisted .ascii "x"
