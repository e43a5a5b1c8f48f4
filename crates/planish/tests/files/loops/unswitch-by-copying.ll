; RUN: opt -passes='simple-loop-unswitch<nontrivial>' -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @copied(
; CHECK: freeze i1 %c
; CHECK-COUNT-2: store volatile i8 2
define void @copied(ptr %a, i1 %c, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %arm, label %latch
arm:
  store volatile i8 1, ptr %a
  br label %latch
latch:
  store volatile i8 2, ptr %a
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @convergent_call(
; CHECK: store volatile i8 2
; CHECK-NOT: store
define void @convergent_call(ptr %a, i1 %c, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %arm, label %latch
arm:
  call void @barrier()
  br label %latch
latch:
  store volatile i8 2, ptr %a
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

declare void @barrier() convergent
