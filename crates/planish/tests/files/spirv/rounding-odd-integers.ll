; A conversion with a rounding mode first extends an integer that has no machine width.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val

; CHECK-COUNT-2: FPRoundingMode RTP
; CHECK: OpSelect
; CHECK-NEXT: OpConvertSToF
; CHECK: OpConvertUToF
define float @f(i1 %bit, i27 %n) strictfp {
  %a = call float @llvm.experimental.constrained.sitofp.f32.i1(i1 %bit, metadata !"round.upward", metadata !"fpexcept.ignore")
  %b = call float @llvm.experimental.constrained.uitofp.f32.i27(i27 %n, metadata !"round.upward", metadata !"fpexcept.ignore")
  ret float %b
}
