; RUN: opt -passes=loop-unroll -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @with_remainder(
; CHECK: store i32
; CHECK-NOT: br i1
; CHECK: store i32
; CHECK-NOT: br i1
; CHECK: store i32
; CHECK: br i1
; CHECK: store i32
; CHECK-NOT: store
define void @with_remainder(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @first_trip_differs(
; CHECK-COUNT-2: store volatile
define void @first_trip_differs(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi i32 [ 1, %entry ], [ 2, %loop ]
  store volatile i32 %x, ptr %a
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.count", i32 3}}
