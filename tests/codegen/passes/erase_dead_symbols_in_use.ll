; RUN: EraseDeadSymbols
declare void @llvm.mca.region.end()
define ptr @f() {
  ret ptr @llvm.mca.region.end
}
; CHECK: error: in f: llvm.mca.region.end may only be called
