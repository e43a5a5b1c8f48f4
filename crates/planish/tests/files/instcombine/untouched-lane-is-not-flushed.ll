; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @flushes
; CHECK: shufflevector
define <2 x float> @flushes(<2 x float> nofpclass(nan) %x) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %scaled = fmul <2 x float> %x, <float 3.0, float 5.0>
  %r = shufflevector <2 x float> %scaled, <2 x float> %x, <2 x i32> <i32 0, i32 3>
  ret <2 x float> %r
}

; CHECK-LABEL: @keeps_subnormals
; CHECK-NEXT: fmul <2 x float> %x, <float 3.000000e+00, float 1.000000e+00>
; CHECK-NEXT: ret
define <2 x float> @keeps_subnormals(<2 x float> nofpclass(nan) %x) {
  %scaled = fmul <2 x float> %x, <float 3.0, float 5.0>
  %r = shufflevector <2 x float> %scaled, <2 x float> %x, <2 x i32> <i32 0, i32 3>
  ret <2 x float> %r
}
