; Selects become minima, maxima and logic, and never let more poison through.
; RUN: opt -passes=instcombine -S %s -o %t
; RUN: FileCheck %s < %t
; RUN: opt -passes=instcombine -S < %t | tail -n +2 | diff - <(tail -n +2 %t)

target datalayout = "e-i64:64-n8:16:32:64"

; CHECK-LABEL: @minimum(
; CHECK-NEXT: %r = call i32 @llvm.smin.i32(i32 %x, i32 %y)
define i32 @minimum(i32 %x, i32 %y) {
  %c = icmp slt i32 %x, %y
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}

; CHECK-LABEL: @guard_stays(
; CHECK-NEXT: %r = select i1 %a, i1 %b, i1 false
define i1 @guard_stays(i1 %a, i1 %b) {
  %r = select i1 %a, i1 %b, i1 false
  ret i1 %r
}

; CHECK-LABEL: @guard_of_nothing(
; CHECK-NEXT: %r = and i1 %a, %b
define i1 @guard_of_nothing(i1 %a, i1 noundef %b) {
  %r = select i1 %a, i1 %b, i1 false
  ret i1 %r
}

; CHECK-LABEL: @operation_moves_into_arms(
; CHECK-NEXT: %r = select i1 %c, i32 10, i32 20
define i32 @operation_moves_into_arms(i1 %c) {
  %x = select i1 %c, i32 1, i32 2
  %r = mul i32 %x, 10
  ret i32 %r
}

; CHECK-LABEL: @size_that_is_undefined_when_empty(
; CHECK-NEXT: mul nuw i64 %n, 56
; CHECK-NEXT: ret i64
define i64 @size_that_is_undefined_when_empty(i64 %n) {
  %size = mul nuw i64 %n, 56
  %empty = icmp eq i64 %n, 0
  %r = select i1 %empty, i64 undef, i64 %size
  ret i64 %r
}

; CHECK-LABEL: @extended_arm_settles(
; CHECK: %r = select i1 %c, i32 1, i32 %w
define i32 @extended_arm_settles(i16 %x) {
  %c = icmp eq i16 %x, -1
  %w = sext i16 %x to i32
  %r = select i1 %c, i32 1, i32 %w
  ret i32 %r
}

; CHECK-LABEL: @sum_that_may_wrap_is_no_minimum(
; CHECK: %r = select i1 %c, i32 %a, i32 42
define i32 @sum_that_may_wrap_is_no_minimum(i32 %x) {
  %c = icmp slt i32 %x, 27
  %a = add nsw i32 %x, 15
  store i32 %a, ptr @global
  %r = select i1 %c, i32 %a, i32 42
  ret i32 %r
}

; CHECK-LABEL: @equal_pointers_differ(
; CHECK: %r = select
define ptr @equal_pointers_differ(ptr %p, ptr %q) {
  %c = icmp eq ptr %p, %q
  %r = select i1 %c, ptr %p, ptr %q
  ret ptr %r
}

; CHECK-LABEL: @three_way(
; CHECK-NEXT: icmp ugt i8 %a, %b
; CHECK-NEXT: icmp ugt i8 %c, %d
; CHECK-NEXT: %r = select i1 %first
define i1 @three_way(i8 %a, i8 %b, i8 %c, i8 %d, i1 %first) {
  %x = call i8 @llvm.ucmp.i8.i8(i8 %a, i8 %b)
  %y = call i8 @llvm.ucmp.i8.i8(i8 %c, i8 %d)
  %order = select i1 %first, i8 %x, i8 %y
  %r = icmp eq i8 %order, 1
  ret i1 %r
}

@global = external global i32
