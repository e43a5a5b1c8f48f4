; If half of the memory is poison, so is all of %whole, but only one lane of %lanes.
; RUN: opt -passes=gvn -S %s | FileCheck %s

; CHECK-LABEL: @lanes_of_a_number(
; CHECK: freeze <8 x i8>
define <2 x i32> @lanes_of_a_number(ptr %p, ptr noalias %q) {
  %whole = load i64, ptr %p
  %lanes = load <2 x i32>, ptr %p
  store i64 %whole, ptr %q
  ret <2 x i32> %lanes
}

; CHECK-LABEL: @number_of_lanes(
; CHECK-NEXT: %lanes = load <2 x i32>
; CHECK-NEXT: bitcast <2 x i32> %lanes to i64
define i64 @number_of_lanes(ptr %p, ptr noalias %q) {
  %lanes = load <2 x i32>, ptr %p
  %whole = load i64, ptr %p
  store <2 x i32> %lanes, ptr %q
  ret i64 %whole
}
