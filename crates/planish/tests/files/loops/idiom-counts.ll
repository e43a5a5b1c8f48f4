; RUN: opt -passes=loop-idiom -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @ones(
; CHECK: @llvm.ctpop.i32
define i32 @ones(i32 %start) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %start, %entry ], [ %rest, %loop ]
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %less = add i32 %x, -1
  %rest = and i32 %x, %less
  %next = add i32 %count, 1
  %done = icmp eq i32 %rest, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %next
}

; CHECK-LABEL: @width(
; CHECK: @llvm.ctlz.i32
define i32 @width(i32 %start) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %start, %entry ], [ %rest, %loop ]
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %rest = lshr i32 %x, 1
  %next = add i32 %count, 1
  %done = icmp eq i32 %rest, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %next
}

; CHECK-LABEL: @digits(
; CHECK-NOT: call
define i32 @digits(i32 %start) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %start, %entry ], [ %rest, %loop ]
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %rest = lshr i32 %x, 4
  %next = add i32 %count, 1
  %done = icmp eq i32 %rest, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %next
}

; CHECK-LABEL: @length(
; CHECK: call i64 @strlen(
define i64 @length(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %next = add i64 %i, 1
  %done = icmp eq i8 %x, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %i
}

; CHECK-LABEL: @length_without_library(
; CHECK-NOT: call
; CHECK: ret
define i64 @length_without_library(ptr %a) "no-builtins" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %next = add i64 %i, 1
  %done = icmp eq i8 %x, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %i
}
