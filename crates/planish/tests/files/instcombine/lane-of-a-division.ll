; RUN: opt -passes=instcombine -S %s | FileCheck %s

; An index that is out of range gives poison, which must not become a divisor.
; CHECK-LABEL: @any_divisor(
; CHECK: udiv <2 x i32>
define i32 @any_divisor(i32 %x, i64 %i) {
  %first = insertelement <2 x i32> poison, i32 %x, i64 0
  %both = shufflevector <2 x i32> %first, <2 x i32> poison, <2 x i32> zeroinitializer
  %quotients = udiv <2 x i32> %both, <i32 3, i32 5>
  %lane = extractelement <2 x i32> %quotients, i64 %i
  ret i32 %lane
}

; CHECK-LABEL: @one_divisor(
; CHECK: sdiv i8 %{{.*}}, 3
define i8 @one_divisor(<2 x i8> %x, i64 %i) {
  %quotients = sdiv <2 x i8> %x, splat (i8 3)
  %lane = extractelement <2 x i8> %quotients, i64 %i
  ret i8 %lane
}
