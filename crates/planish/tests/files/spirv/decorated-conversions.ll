; Metadata gives a conversion its rounding mode and its saturation.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s --implicit-check-not=FPRoundingMode
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val

; CHECK: OpDecorate [[UP:%[0-9]+]] FPRoundingMode RTP
; CHECK: OpDecorate [[UP]] SaturatedConversion
; CHECK: [[UP]] = OpConvertFToS
define i32 @difference(float %x) {
  %up = fptosi float %x to i32, !spirv.Decorations !0
  %plain = fptosi float %x to i32
  %difference = sub i32 %up, %plain
  ret i32 %difference
}

!0 = !{!1, !2}
!1 = !{i32 39, i32 2}
!2 = !{i32 28}
