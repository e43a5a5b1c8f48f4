; RUN: opt -passes=dse -S %s | FileCheck %s

; The end of the first fill cannot be rounded up to its alignment.
; CHECK-LABEL: @longest(
; CHECK: i8 0, i64 -4611686018427387905,
; CHECK-NEXT: i8 1, i64 4611686018427387904,
define void @longest(ptr %p) {
  call void @llvm.memset.p0.i64(ptr align 16 %p, i8 0, i64 -1, i1 false)
  call void @llvm.memset.p0.i64(ptr align 16 %p, i8 1, i64 4611686018427387904, i1 false)
  ret void
}
