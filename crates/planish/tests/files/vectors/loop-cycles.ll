; RUN: opt -passes=loop-vectorize -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; In another order, a partial sum may overflow.
; CHECK-LABEL: @sum(
; CHECK-NOT: add nsw <
; CHECK: @llvm.vector.reduce.add.v4i32
define i32 @sum(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %new, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %new = add nsw i32 %old, %x
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %new
}

; CHECK-LABEL: @largest(
; CHECK: @llvm.vector.reduce.smax.v8i16
define i16 @largest(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i16 [ 0, %entry ], [ %new, %loop ]
  %x.at = getelementptr inbounds i16, ptr %a, i64 %i
  %x = load i16, ptr %x.at
  %new = call i16 @llvm.smax.i16(i16 %old, i16 %x)
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i16 %new
}

; CHECK-LABEL: @floats_in_any_order(
; CHECK: @llvm.vector.reduce.fadd.v4f32
define float @floats_in_any_order(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi float [ 0.0, %entry ], [ %new, %loop ]
  %x.at = getelementptr inbounds float, ptr %a, i64 %i
  %x = load float, ptr %x.at
  %new = fadd reassoc float %old, %x
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret float %new
}

; CHECK-LABEL: @floats_in_order(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define float @floats_in_order(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi float [ 0.0, %entry ], [ %new, %loop ]
  %x.at = getelementptr inbounds float, ptr %a, i64 %i
  %x = load float, ptr %x.at
  %new = fadd float %old, %x
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret float %new
}

; The running value changes its sign, so this is no sum.
; CHECK-LABEL: @alternating(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define i32 @alternating(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %new, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %new = sub i32 %x, %old
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %new
}

; CHECK-LABEL: @running_total(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define i32 @running_total(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %new, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %new = add i32 %old, %x
  store i32 %new, ptr %x.at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %new
}

; Bytes count for a batch of trips, and are then added to the total.
; CHECK-LABEL: @count(
; CHECK: icmp eq <16 x i8>
; CHECK: {{add|sub}} <16 x i8>
define i64 @count(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i64 [ 0, %entry ], [ %new, %loop ]
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %is = icmp eq i8 %x, 10
  %one = zext i1 %is to i64
  %new = add i64 %old, %one
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %new
}

; CHECK-LABEL: @induction(
; CHECK: phi <4 x i32>
; CHECK: store <4 x i32>
define void @induction(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = phi i32 [ 5, %entry ], [ %more, %loop ]
  %k.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %k, ptr %k.to
  %more = add i32 %k, 3
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @differences(
; CHECK: <i32 3, i32 4, i32 5, i32 6>
; CHECK: sub <4 x i32>
define void @differences(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %last = phi i32 [ 0, %entry ], [ %x, %loop ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = sub i32 %x, %last
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @place_of_largest(
; CHECK: icmp sgt <8 x i32>
; CHECK: @llvm.vector.reduce.smax
define i32 @place_of_largest(ptr %a, i64 %n) "target-cpu"="x86-64-v3" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %top = phi i32 [ -2147483648, %entry ], [ %new.top, %loop ]
  %place = phi i32 [ 0, %entry ], [ %new.place, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %wins = icmp sgt i32 %x, %top
  %new.top = select i1 %wins, i32 %x, i32 %top
  %here = trunc i64 %i to i32
  %new.place = select i1 %wins, i32 %here, i32 %place
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %new.place
}
