; Floats are rewritten only as far as their flags allow.
; RUN: opt -passes=instcombine -S %s -o %t
; RUN: FileCheck %s < %t
; RUN: opt -passes=instcombine -S < %t | tail -n +2 | diff - <(tail -n +2 %t)

target datalayout = "e-i64:64-n8:16:32:64"

; CHECK-LABEL: @negative_zero(
; CHECK-NEXT: ret float %x
define float @negative_zero(float %x) {
  %r = fadd float %x, -0.0
  ret float %r
}

; CHECK-LABEL: @positive_zero(
; CHECK-NEXT: %r = fadd float %x, 0.0
define float @positive_zero(float %x) {
  %r = fadd float %x, 0.0
  ret float %r
}

; CHECK-LABEL: @exact_reciprocal(
; CHECK-NEXT: %r = fmul float %x, 2.5
define float @exact_reciprocal(float %x) {
  %r = fdiv float %x, 4.0
  ret float %r
}

; CHECK-LABEL: @inexact_reciprocal(
; CHECK-NEXT: %r = fdiv float %x, 3.0
define float @inexact_reciprocal(float %x) {
  %r = fdiv float %x, 3.0
  ret float %r
}

; CHECK-LABEL: @reassociated(
; CHECK-NEXT: ret float %x
define float @reassociated(float %x, float %y) {
  %a = fadd reassoc nsz float %x, %y
  %r = fsub reassoc nsz float %a, %y
  ret float %r
}

; CHECK-LABEL: @rounded_once(
; CHECK-NEXT: %r = fmul float %x, %y
define float @rounded_once(float %x, float %y) {
  %a = fpext float %x to double
  %b = fpext float %y to double
  %s = fmul double %a, %b
  %r = fptrunc double %s to float
  ret float %r
}

; CHECK-LABEL: @class(
; CHECK-NEXT: %r = fcmp uno float %x, 0.0
define i1 @class(float %x) {
  %r = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
  ret i1 %r
}
