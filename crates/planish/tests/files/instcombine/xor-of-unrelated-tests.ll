; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @two_widths(
; CHECK: xor i1
define i1 @two_widths(i3 %a, i64 %b) {
  %negative = icmp slt i3 %a, 0
  %small = icmp ult i64 %b, 2
  %either = xor i1 %negative, %small
  ret i1 %either
}
