; RUN: opt -passes=indvars -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @cannot_wrap(
; CHECK: loop:
; CHECK: phi i64
; CHECK-NOT: sext
define void @cannot_wrap(ptr %a, i32 %first, i32 %end) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %first, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %constant.to = getelementptr inbounds i8, ptr %a, i64 %wide
  store i8 1, ptr %constant.to
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @may_wrap(
; CHECK-NOT: phi i64
define void @may_wrap(ptr %a, i32 %first, i32 %end) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %first, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %constant.to = getelementptr inbounds i8, ptr %a, i64 %wide
  store i8 1, ptr %constant.to
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
