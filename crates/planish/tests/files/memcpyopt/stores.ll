; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

; CHECK-LABEL: @aggregate(
; CHECK-NEXT: @llvm.memmove.p0.p0.i64(ptr align 4 %q, ptr align 4 %p, i64 16,
define void @aggregate(ptr %p, ptr %q) {
  %v = load [4 x i32], ptr %p
  store [4 x i32] %v, ptr %q
  ret void
}

; CHECK-LABEL: @changed_in_between(
; CHECK: store [4 x i32] %v
define void @changed_in_between(ptr %p, ptr %q) {
  %v = load [4 x i32], ptr %p
  store i32 0, ptr %p
  store [4 x i32] %v, ptr %q
  ret void
}

; CHECK-LABEL: @run(
; CHECK-NEXT: @llvm.memset.p0.i64(ptr align 8 %p, i8 0, i64 24,
; CHECK-NEXT: ret void
define void @run(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %r = getelementptr i8, ptr %p, i64 16
  store ptr null, ptr %q
  store i64 0, ptr %p, align 8
  store double 0.0, ptr %r
  ret void
}

; CHECK-LABEL: @fill_takes_in_a_store(
; CHECK-NEXT: @llvm.memset.p0.i64(ptr align 1 %p, i8 0, i64 11,
; CHECK-NEXT: ret void
define void @fill_takes_in_a_store(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 10, i1 false)
  %q = getelementptr i8, ptr %p, i64 10
  store i8 0, ptr %q
  ret void
}

; CHECK-LABEL: @undef_over_nothing(
; CHECK-NEXT: alloca
; CHECK-NEXT: store i8 undef, ptr %p
define ptr @undef_over_nothing(ptr %p) {
  %new = alloca i8
  store i8 undef, ptr %new
  store i8 undef, ptr %p
  ret ptr %new
}

; CHECK-LABEL: @gap(
; CHECK-NOT: memset
; CHECK: ret void
define void @gap(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %r = getelementptr i8, ptr %p, i64 17
  store i32 0, ptr %p
  store i64 0, ptr %q
  store i64 0, ptr %r
  ret void
}

; CHECK-LABEL: @no_library(
; CHECK: store [4 x i32] %v
define void @no_library(ptr %p, ptr %q) "no-builtins" {
  %v = load [4 x i32], ptr %p
  store [4 x i32] %v, ptr %q
  ret void
}
