; No pass brings in a function that the module defines, since that may lead back to the new call.
; RUN: opt -O2 -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @floorf(
; CHECK: @llvm.floor.f64
define float @floorf(float %x) {
  %wide = fpext float %x to double
  %whole = call double @llvm.floor.f64(double %wide)
  %narrow = fptrunc double %whole to float
  ret float %narrow
}

; CHECK-LABEL: @sqrtf(
; CHECK: @llvm.sqrt.f64
define float @sqrtf(float %x) {
  %wide = fpext float %x to double
  %root = call double @llvm.sqrt.f64(double %wide)
  %narrow = fptrunc double %root to float
  ret float %narrow
}

; CHECK-LABEL: @ldexp(
; CHECK: @llvm.exp2.f64
define double @ldexp(double %x, i32 %n) {
  %real = sitofp i32 %n to double
  %scale = call double @llvm.exp2.f64(double %real)
  %result = fmul double %x, %scale
  ret double %result
}

; CHECK-LABEL: @fill(
; CHECK-NOT: @llvm.memset
; CHECK: store i8
define void @fill(ptr %p, i8 %byte, i64 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i8, ptr %p, i64 %i
  store i8 %byte, ptr %at
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define ptr @memset(ptr %p, i32 %value, i64 %n) {
  %byte = trunc i32 %value to i8
  call void @fill(ptr %p, i8 %byte, i64 %n)
  ret ptr %p
}

; CHECK-LABEL: @memcpy(
; CHECK: @llvm.memmove
define ptr @memcpy(ptr noalias %to, ptr noalias %from, i64 %n) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret ptr %to
}

@line = private constant [4 x i8] c"%s\0A\00"

declare i32 @printf(ptr, ...)

; CHECK-LABEL: @puts(
; CHECK: @printf(
define i32 @puts(ptr %text) {
  call i32 (ptr, ...) @printf(ptr @line, ptr %text)
  ret i32 0
}
