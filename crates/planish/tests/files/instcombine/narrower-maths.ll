; RUN: opt -passes=instcombine -S %s | FileCheck %s

target triple = "riscv64-unknown-linux-gnu"

; A conversion may give a NaN any sign, so it must not come after the sign is set.
; CHECK-LABEL: @sign_of_nan(
; CHECK: call double @llvm.copysign.f64
define double @sign_of_nan(float %x, float %sign) {
  %wide = fpext float %x to double
  %wide_sign = fpext float %sign to double
  %r = call double @llvm.copysign.f64(double %wide, double %wide_sign)
  ret double %r
}

; CHECK-LABEL: @no_nan(
; CHECK: call nnan float @llvm.copysign.f32(float %x, float %sign)
define double @no_nan(float %x, float %sign) {
  %wide = fpext float %x to double
  %wide_sign = fpext float %sign to double
  %r = call nnan double @llvm.copysign.f64(double %wide, double %wide_sign)
  ret double %r
}

; CHECK-LABEL: @converted_back(
; CHECK-NEXT: call float @llvm.copysign.f32(float %x, float %sign)
; CHECK-NEXT: ret
define float @converted_back(float %x, float %sign) {
  %wide = fpext float %x to double
  %wide_sign = fpext float %sign to double
  %r = call double @llvm.copysign.f64(double %wide, double %wide_sign)
  %narrow = fptrunc double %r to float
  ret float %narrow
}

; The new call must not write where the function has promised not to.
; CHECK-LABEL: @without_errno(
; CHECK: call fast float @cbrtf(float %x) [[PURE:#[0-9]+]]
; CHECK: attributes [[PURE]] = { nounwind willreturn memory(none) }
define float @without_errno(float %x) memory(none) {
  %wide = fpext float %x to double
  %r = call fast double @cbrt(double %wide) nounwind willreturn memory(none)
  %narrow = fptrunc double %r to float
  ret float %narrow
}

declare double @cbrt(double)
