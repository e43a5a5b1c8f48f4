; Comparisons that follow from how their operands are computed, and some that do not.
; RUN: opt -passes=constraint-elimination %s -S | FileCheck %s

declare void @use(i1)

; CHECK-LABEL: @minimum(
; CHECK: @use(i1 %q1)
; CHECK: @use(i1 true)
define void @minimum(i64 %i, i64 %a, i64 %b, i64 %c) {
entry:
  %least = call i64 @llvm.umin.i64(i64 %a, i64 %b)
  %most = call i64 @llvm.umax.i64(i64 %a, i64 %c)
  %c1 = icmp ult i64 %i, %most
  br i1 %c1, label %b1, label %out
b1:
  %q1 = icmp ult i64 %i, %a
  call void @use(i1 %q1)
  %c2 = icmp ult i64 %i, %least
  br i1 %c2, label %b2, label %out
b2:
  %q2 = icmp ult i64 %i, %b
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @middle(
; CHECK: @use(i1 true)
; CHECK: @use(i1 %q2)
define void @middle(i64 %low, i64 %high) {
entry:
  %c1 = icmp ult i64 %low, %high
  br i1 %c1, label %b1, label %out
b1:
  %size = sub i64 %high, %low
  %half = lshr i64 %size, 1
  %middle = add i64 %low, %half
  %q1 = icmp ult i64 %middle, %high
  call void @use(i1 %q1)
  %q2 = icmp ugt i64 %middle, %low
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @pairs(
; CHECK: @use(i1 true)
; CHECK: @use(i1 %q2)
define void @pairs(i64 %i, i64 %n) {
entry:
  %count = udiv i64 %n, 3
  %c1 = icmp ult i64 %i, %count
  br i1 %c1, label %b1, label %out
b1:
  %first = mul i64 %i, 3
  %third = add i64 %first, 2
  %q1 = icmp ult i64 %third, %n
  call void @use(i1 %q1)
  %fourth = add i64 %first, 3
  %q2 = icmp ult i64 %fourth, %n
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @remainder(
; CHECK: @use(i1 true)
; CHECK: @use(i1 %q2)
define void @remainder(i32 %hash, i32 %n, i32 %length) {
entry:
  %c1 = icmp ule i32 %n, %length
  br i1 %c1, label %b1, label %out
b1:
  %slot = urem i32 %hash, %n
  %q1 = icmp ult i32 %slot, %length
  call void @use(i1 %q1)
  %masked = and i32 %hash, %n
  %q2 = icmp ult i32 %masked, %length
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}
