; RUN: opt -passes=loop-load-elim -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @carried(
; CHECK: load i32
; CHECK: loop:
; CHECK: phi i32
; CHECK-NOT: load
define void @carried(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %ahead = add nuw nsw i64 %i, 1
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y = mul i32 %x, 3
  %y.to = getelementptr inbounds i32, ptr %a, i64 %ahead
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @may_be_overwritten(
; CHECK: loop:
; CHECK: %x = load i32
define void @may_be_overwritten(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %ahead = add nuw nsw i64 %i, 1
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y = mul i32 %x, 3
  %y.to = getelementptr inbounds i32, ptr %a, i64 %ahead
  store i32 %y, ptr %y.to
  store i32 0, ptr %b
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
