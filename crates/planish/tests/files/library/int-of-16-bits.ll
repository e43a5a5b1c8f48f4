; RUN: opt -passes=instcombine -S %s | FileCheck %s

target triple = "msp430"

@line = private constant [4 x i8] c"%s\0A\00"

declare i16 @printf(ptr, ...)
declare i16 @abs(i16)
declare i32 @isdigit(i32)

; CHECK-LABEL: @prototypes(
; CHECK: call i16 @puts(
; CHECK: call i32 @isdigit(
; CHECK: call i16 @llvm.abs.i16(
define i16 @prototypes(ptr %text, i16 %x, i32 %wide) {
  call i16 (ptr, ...) @printf(ptr @line, ptr %text)
  call i32 @isdigit(i32 %wide)
  %magnitude = call i16 @abs(i16 %x)
  ret i16 %magnitude
}

; CHECK-LABEL: @exponents(
; CHECK: @llvm.ldexp.f64.i16(
; CHECK: @llvm.exp2.f64(
define double @exponents(i16 %n) {
  %signed = sitofp i16 %n to double
  %fits = call double @llvm.exp2.f64(double %signed)
  %unsigned = uitofp i16 %n to double
  %too_wide = call double @llvm.exp2.f64(double %unsigned)
  %sum = fadd double %fits, %too_wide
  ret double %sum
}
