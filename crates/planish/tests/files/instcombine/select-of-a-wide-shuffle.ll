; A lane of the poison operand of a shuffle is hidden where the other arm is chosen.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @hidden_lane(
; CHECK-NOT: select i1 %c, <2 x i8>
; CHECK: splat (i8 5)
define <65 x i8> @hidden_lane(i1 %c, <2 x i8> %a) {
  %wide = shufflevector <2 x i8> %a, <2 x i8> poison, <65 x i32> splat (i32 3)
  %r = select i1 %c, <65 x i8> %wide, <65 x i8> splat (i8 5)
  ret <65 x i8> %r
}
