; After algebra on floats, `ninf` and `nnan` stay only where the new instruction cannot break them.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; The product never saw %time, which may be infinite.
; CHECK-LABEL: @reciprocal(
; CHECK-NEXT: %speed = fdiv reassoc double %distance, %time
define double @reciprocal(double %distance, double %time) {
  %rate = fdiv reassoc double 1.0, %time
  %speed = fmul reassoc ninf double %distance, %rate
  ret double %speed
}

; Two large divisors overflow when they are multiplied.
; CHECK-LABEL: @two_divisors(
; CHECK-NEXT: fmul reassoc nsz arcp contract afn float %y, %z
; CHECK-NEXT: %r = fdiv reassoc nsz arcp contract afn float %x,
define float @two_divisors(float %x, float %y, float %z) {
  %q = fdiv fast float %x, %y
  %r = fdiv fast float %q, %z
  ret float %r
}

; Only the outer operation may be contracted or ignore the sign of zero.
; CHECK-LABEL: @flags_of_both(
; CHECK-NEXT: = fmul reassoc float %x, %y
define float @flags_of_both(float %x, float %y) {
  %inverse = fdiv reassoc float 1.0, %y
  %r = fdiv reassoc arcp nsz contract float %x, %inverse
  ret float %r
}

; CHECK-LABEL: @exact_root(
; CHECK: fmul fast float %root, %root
define float @exact_root(float %x) {
  %root = call float @llvm.sqrt.f32(float %x)
  %r = fmul fast float %root, %root
  ret float %r
}
