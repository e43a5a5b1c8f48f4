; RUN: opt -passes=instcombine -S %s | FileCheck %s

; Only where the shift is compared is its amount known to be past the width.
; CHECK-LABEL: @too_far
; CHECK: lshr i32 1000, %amount
define i1 @too_far(i32 %amount) {
  %shifted = lshr i32 1000, %amount
  call void @use(i32 %shifted)
  %is_far = icmp ugt i32 %amount, 200
  br i1 %is_far, label %far, label %near
far:
  %r = icmp ult i32 %shifted, 7
  ret i1 %r
near:
  ret i1 false
}

declare void @use(i32)
