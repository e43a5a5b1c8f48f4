; In another order a sum may overflow, and infinities may cancel, so it keeps neither ninf nor nnan.
; RUN: opt -passes=reassociate -S %s | FileCheck %s

; CHECK-LABEL: @constants_overflow(
; CHECK-NOT: poison
; CHECK: fmul reassoc nsz arcp contract afn float %tiny,
define float @constants_overflow(float %tiny) {
  %once = fmul fast float %tiny, 0x4630000000000000
  %twice = fmul fast float %once, 0x4630000000000000
  ret float %twice
}
