; An exponent past 32 bits is not clamped, which would change its parity.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @even
; CHECK-NOT: ret double -1
define double @even() {
  %x = call double @llvm.powi.f64.i64(double -1.0, i64 4294967296)
  ret double %x
}

; CHECK-LABEL: @odd
; CHECK: ret double -1
define double @odd() {
  %x = call double @llvm.powi.f64.i64(double -1.0, i64 3)
  ret double %x
}
