; RUN: NumberMarkers
; The inner end is skipped on one way out of the loop in @f, and on the only way out in @g.
define void @f(i1 %c) {
  call void @llvm.mca.region.start(ptr null)
  br label %head
head:
  br i1 %c, label %body, label %out
body:
  call void @llvm.mca.region.start(ptr null)
  br i1 %c, label %out, label %latch
out:
  call void @llvm.mca.region.end()
  ret void
latch:
  call void @llvm.mca.region.end()
  br label %head
}
; CHECK: marker 2 '' closes [0]
; CHECK: marker 3 '' closes [1]
define void @g(i1 %c) {
  call void @llvm.mca.region.start(ptr null)
  br label %body
body:
  call void @llvm.mca.region.start(ptr null)
  br i1 %c, label %out, label %latch
latch:
  call void @llvm.mca.region.end()
  br label %body
out:
  call void @llvm.mca.region.end()
  ret void
}
; CHECK: marker 6 '' closes [5]
; CHECK: marker 7 '' closes [4]
