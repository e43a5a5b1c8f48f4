; RUN: opt -passes=dse -S %s | FileCheck %s

; Each i24 takes four bytes, of which the fill writes three.
; CHECK-LABEL: @store_into_a_gap(
; CHECK: store i8 7
define void @store_into_a_gap(ptr %p) {
  %gap = getelementptr i8, ptr %p, i64 3
  store i8 7, ptr %gap
  call void @llvm.experimental.memset.pattern.p0.i24.i64(ptr %p, i24 1, i64 2, i1 false)
  ret void
}

; CHECK-LABEL: @no_gaps(
; CHECK-NOT: store
; CHECK: ret void
define void @no_gaps(ptr %p) {
  %byte = getelementptr i8, ptr %p, i64 3
  store i8 7, ptr %byte
  call void @llvm.experimental.memset.pattern.p0.i32.i64(ptr %p, i32 1, i64 2, i1 false)
  ret void
}
