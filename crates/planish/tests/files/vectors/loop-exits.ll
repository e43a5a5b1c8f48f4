; RUN: opt -passes=loop-vectorize -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @search_in_known_object(
; CHECK: load <16 x i8>
define i64 @search_in_known_object(ptr dereferenceable(100) %a, i8 %wanted, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %found = icmp eq i8 %x, %wanted
  br i1 %found, label %exit, label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %i
}

; The array may end right after the match, whatever the count says.
; CHECK-LABEL: @search_in_unknown_object(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define i64 @search_in_unknown_object(ptr %a, i8 %wanted, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %found = icmp eq i8 %x, %wanted
  br i1 %found, label %exit, label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %i
}

; CHECK-LABEL: @search_with_sanitizer(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define i64 @search_with_sanitizer(ptr dereferenceable(100) %a, i8 %wanted, i64 %n) sanitize_address {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %found = icmp eq i8 %x, %wanted
  br i1 %found, label %exit, label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %i
}

; The end is in the same object as the start.
; CHECK-LABEL: @search_in_slice(
; CHECK: load <16 x i8>
define ptr @search_in_slice(ptr %a, i64 %n, i8 %wanted) {
entry:
  %end = getelementptr inbounds i8, ptr %a, i64 %n
  br label %loop
loop:
  %p = phi ptr [ %a, %entry ], [ %next, %latch ]
  %x = load i8, ptr %p
  %found = icmp eq i8 %x, %wanted
  br i1 %found, label %exit, label %latch
latch:
  %next = getelementptr inbounds i8, ptr %p, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret ptr %p
}

; CHECK-LABEL: @end_may_be_anywhere(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define ptr @end_may_be_anywhere(ptr %a, i64 %n, i8 %wanted) {
entry:
  %end = getelementptr i8, ptr %a, i64 %n
  br label %loop
loop:
  %p = phi ptr [ %a, %entry ], [ %next, %latch ]
  %x = load i8, ptr %p
  %found = icmp eq i8 %x, %wanted
  br i1 %found, label %exit, label %latch
latch:
  %next = getelementptr inbounds i8, ptr %p, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret ptr %p
}

; The vector loop stops before the trip that fails, and the old loop does that one.
; CHECK-LABEL: @bounds_check(
; CHECK: @llvm.umin.i64
; CHECK: store <4 x i32>
; CHECK: br i1 %fits, label %latch, label %fail
define i1 @bounds_check(ptr noalias %a, ptr noalias %b, i64 %length, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %fits = icmp ult i64 %i, %length
  br i1 %fits, label %latch, label %fail
latch:
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
fail:
  ret i1 false
exit:
  ret i1 true
}

; Only then can the trips be counted.
; CHECK-LABEL: @step_is_mostly_one(
; CHECK: icmp eq i64 %step, 1
; CHECK: store <4 x i32>
define void @step_is_mostly_one(ptr noalias %a, ptr noalias %b, i64 %step, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nsw i64 %i, %step
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The vector loop stops before the index wraps.
; CHECK-LABEL: @index_may_wrap(
; CHECK: @llvm.umin
; CHECK: store <4 x i32>
define void @index_may_wrap(ptr noalias %a, ptr noalias %b, i32 %first, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = phi i32 [ %first, %entry ], [ %more, %loop ]
  %index = zext i32 %k to i64
  %x.at = getelementptr inbounds i32, ptr %b, i64 %index
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %more = add i32 %k, 1
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
