; An undefined index gives poison only if it can be past the last lane.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @every_index_is_a_lane(
; CHECK-NEXT: %lane = extractelement <4 x i8> %v, i64 0
define i8 @every_index_is_a_lane(<4 x i8> %v) {
  %lane = extractelement <4 x i8> %v, i2 undef
  ret i8 %lane
}

; CHECK-LABEL: @constants(
; CHECK-NEXT: ret <2 x i8> <i8 7, i8 2>
define <2 x i8> @constants() {
  %v = insertelement <2 x i8> <i8 1, i8 2>, i8 7, i1 undef
  ret <2 x i8> %v
}

; CHECK-LABEL: @scalable(
; CHECK-NEXT: %lane = extractelement <vscale x 2 x i8> %v, i64 0
define i8 @scalable(<vscale x 2 x i8> %v) {
  %lane = extractelement <vscale x 2 x i8> %v, i2 undef
  ret i8 %lane
}

; CHECK-LABEL: @one_index_is_too_large(
; CHECK-NEXT: ret i8 poison
define i8 @one_index_is_too_large(<3 x i8> %v) {
  %lane = extractelement <3 x i8> %v, i2 undef
  ret i8 %lane
}
