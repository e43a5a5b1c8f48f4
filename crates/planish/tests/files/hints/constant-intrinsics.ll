; RUN: opt -passes=lower-constant-intrinsics -S %s | FileCheck %s

; CHECK-LABEL: @unknown(
; CHECK-NOT: folded:
; CHECK: ret i64 -1
define i64 @unknown(i32 %x, ptr %p) {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  br i1 %known, label %folded, label %general
folded:
  ret i64 0
general:
  %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  ret i64 %size
}

; CHECK-LABEL: @known(
; CHECK: ret i64 6
define i64 @known() {
  %slot = alloca [8 x i8]
  %inside = getelementptr i8, ptr %slot, i64 2
  %size = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 true, i1 true, i1 false)
  ret i64 %size
}
