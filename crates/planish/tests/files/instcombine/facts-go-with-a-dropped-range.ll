; What was known from a !range is forgotten when the !range goes.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; The freeze goes, so the maximum may be large, and its high bits must match what is stored.
; CHECK-LABEL: @frozen(
; CHECK-NOT: !range
; CHECK: %high = lshr i8 %max, 4
; CHECK-NEXT: ret i8 %high
define i8 @frozen(i8 noundef %a, i8 noundef %b, ptr %out) {
  %max = call i8 @llvm.umax.i8(i8 %a, i8 %b), !range !0
  %frozen = freeze i8 %max
  store i8 %frozen, ptr %out
  %high = lshr i8 %frozen, 4
  ret i8 %high
}

; The second load promises nothing, and the first now stands for it.
; CHECK-LABEL: @reloaded(
; CHECK-NOT: !range
; CHECK: %high = lshr i8 %first, 4
; CHECK-NEXT: ret i8 %high
define i8 @reloaded(ptr %p, ptr noalias %out) {
  %first = load i8, ptr %p, !range !0
  %next = add i8 %first, 1
  %second = load i8, ptr %p
  store i8 %next, ptr %out
  %high = lshr i8 %second, 4
  ret i8 %high
}

; CHECK-LABEL: @kept(
; CHECK: ret i8 0
define i8 @kept(i8 %a, i8 %b) {
  %max = call i8 @llvm.umax.i8(i8 %a, i8 %b), !range !0
  %high = lshr i8 %max, 4
  ret i8 %high
}

!0 = !{i8 0, i8 10}
