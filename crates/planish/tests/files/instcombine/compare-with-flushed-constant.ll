; A function that reads subnormals as zero reads a subnormal constant so too.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @flushing(
; CHECK: fcmp ogt float %size, 0xB6A0000000000000
define i1 @flushing(float %x) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %size = call nnan float @llvm.fabs.f32(float %x)
  %is.above = fcmp ogt float %size, 0xB6A0000000000000
  ret i1 %is.above
}

; CHECK-LABEL: @whole_number(
; CHECK: fcmp oeq float
define i1 @whole_number(i8 %n) "denormal-fp-math"="dynamic,dynamic" {
  %x = uitofp i8 %n to float
  %is.same = fcmp oeq float %x, 0x36A0000000000000
  ret i1 %is.same
}

; CHECK-LABEL: @exact(
; CHECK-NEXT: ret i1 true
define i1 @exact(float %x) {
  %size = call nnan float @llvm.fabs.f32(float %x)
  %is.above = fcmp ogt float %size, 0xB6A0000000000000
  ret i1 %is.above
}
