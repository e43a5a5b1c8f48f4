; <max, -max, max, -max> sums to zero as written, and overflows with its middle lanes exchanged.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @sum(
; CHECK-NEXT: call reassoc nsz float @llvm.vector.reduce.fadd.v4f32(float %start, <4 x float> %v)
define float @sum(float %start, <4 x float> %v) {
  %mixed = shufflevector <4 x float> %v, <4 x float> poison, <4 x i32> <i32 0, i32 2, i32 1, i32 3>
  %r = call reassoc nnan ninf nsz nofpclass(inf) float @llvm.vector.reduce.fadd.v4f32(float %start, <4 x float> %mixed)
  ret float %r
}

; CHECK-LABEL: @product(
; CHECK-NEXT: call reassoc float @llvm.vector.reduce.fmul.v4f32(float %start, <4 x float> %v)
define float @product(float %start, <4 x float> %v) {
  %reversed = call <4 x float> @llvm.vector.reverse.v4f32(<4 x float> %v)
  %r = call reassoc ninf float @llvm.vector.reduce.fmul.v4f32(float %start, <4 x float> %reversed)
  ret float %r
}

; A maximum does not round, so its flags hold in any order.
; CHECK-LABEL: @maximum(
; CHECK-NEXT: call nnan ninf float @llvm.vector.reduce.fmax.v4f32(<4 x float> %v)
define float @maximum(<4 x float> %v) {
  %reversed = call <4 x float> @llvm.vector.reverse.v4f32(<4 x float> %v)
  %r = call nnan ninf float @llvm.vector.reduce.fmax.v4f32(<4 x float> %reversed)
  ret float %r
}

; CHECK-LABEL: @in_order(
; CHECK-NEXT: @llvm.vector.reverse
define float @in_order(float %start, <4 x float> %v) {
  %reversed = call <4 x float> @llvm.vector.reverse.v4f32(<4 x float> %v)
  %r = call float @llvm.vector.reduce.fadd.v4f32(float %start, <4 x float> %reversed)
  ret float %r
}
