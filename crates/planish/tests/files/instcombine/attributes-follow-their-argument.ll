; RUN: opt -passes=instcombine -S %s | FileCheck %s

; The constant moves to the right, and what was promised of it must not fall to %x.
; CHECK-LABEL: @promise_of_the_constant(
; CHECK: @llvm.umax.i32(i32 %x, i32 noundef range(i32 0, 10) 5)
define i32 @promise_of_the_constant(i32 %x) {
  %most = call i32 @llvm.umax.i32(i32 noundef range(i32 0, 10) 5, i32 %x)
  ret i32 %most
}

; CHECK-LABEL: @promise_of_the_variable(
; CHECK: @llvm.umax.i32(i32 noundef %x, i32 5)
define i32 @promise_of_the_variable(i32 %x) {
  %most = call i32 @llvm.umax.i32(i32 5, i32 noundef %x)
  ret i32 %most
}
