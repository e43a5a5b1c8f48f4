; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

; Without the write, the poison would stay.
; CHECK-LABEL: @over_poison(
; CHECK: call void @llvm.memset.p0.i64(ptr {{.*}}%p, i8 undef, i64 32, i1 false)
define i8 @over_poison(ptr %p) {
  %fresh = alloca [32 x i8]
  store i8 poison, ptr %p
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %fresh, i64 32, i1 false)
  %v = load i8, ptr %p
  %r = and i8 %v, 0
  ret i8 %r
}

declare void @use(ptr)

; CHECK-LABEL: @over_nothing(
; CHECK-NOT: call void @llvm.mem
; CHECK: ret void
define void @over_nothing() {
  %fresh = alloca [32 x i8]
  %other = alloca [32 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %other, ptr %fresh, i64 32, i1 false)
  call void @use(ptr %other)
  ret void
}
