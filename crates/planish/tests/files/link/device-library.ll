; Only what the kernel needs is taken, and that becomes internal.
; RUN: llvm-link -S --only-needed --internalize %s %S/inputs/device-library.ll | FileCheck %s
; RUN: llvm-link -S %s %S/inputs/device-library.ll | FileCheck %s --check-prefix=ALL

declare float @root(float)

define float @kernel(float %x) {
  %y = call float @root(float %x)
  ret float %y
}

; CHECK: @table = internal constant
; CHECK: define internal float @root(
; CHECK: define float @kernel(
; CHECK: define internal float @step(
; CHECK-NOT: @other

; ALL: define float @root(
; ALL: define float @other(
