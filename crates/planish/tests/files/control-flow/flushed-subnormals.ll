; A function that reads subnormals as zero may find one equal to zero.
; RUN: opt -passes=simplifycfg -S %s | FileCheck %s
; RUN: opt -passes=sccp,jump-threading -S %s | FileCheck %s

declare void @zero()

; CHECK-LABEL: @flushing(
; CHECK: call void @zero()
define void @flushing() "denormal-fp-math"="preserve-sign,preserve-sign" {
  %is.zero = fcmp oeq float 0x36A0000000000000, 0.0
  br i1 %is.zero, label %yes, label %no
yes:
  call void @zero()
  ret void
no:
  ret void
}

; CHECK-LABEL: @exact(
; CHECK-NOT: call
define void @exact() {
  %is.zero = fcmp oeq float 0x36A0000000000000, 0.0
  br i1 %is.zero, label %yes, label %no
yes:
  call void @zero()
  ret void
no:
  ret void
}
