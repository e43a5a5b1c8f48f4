; RUN: opt -passes=instcombine -S %s | FileCheck %s

; One poison lane in memory makes all of the integer poison.
; CHECK-LABEL: @narrower_lanes(
; CHECK: load <2 x i32>
define <2 x i32> @narrower_lanes(ptr %p, ptr %out) {
  %whole = load i64, ptr %p
  %lanes = load <2 x i32>, ptr %p
  store i64 %whole, ptr %out
  ret <2 x i32> %lanes
}

; CHECK-LABEL: @no_poison(
; CHECK: bitcast i64 %whole to <2 x i32>
define <2 x i32> @no_poison(ptr %p, ptr %out) {
  %whole = load i64, ptr %p, !noundef !{}
  %lanes = load <2 x i32>, ptr %p
  store i64 %whole, ptr %out
  ret <2 x i32> %lanes
}

; The two ranges speak of different numbers.
; CHECK-LABEL: @wider_lanes(
; CHECK-NOT: !range
; CHECK: bitcast <2 x i32> %lanes to i64
define i64 @wider_lanes(ptr %p, ptr %out) {
  %lanes = load <2 x i32>, ptr %p, !range !{i32 0, i32 200}
  %whole = load i64, ptr %p, !range !{i64 4294967296, i64 8589934592}
  store <2 x i32> %lanes, ptr %out
  ret i64 %whole
}

; Numbers do not say what the pointers point into.
; CHECK-LABEL: @pointers(
; CHECK: load <2 x ptr>
define <2 x ptr> @pointers(ptr %p, ptr %out) {
  %numbers = load <2 x i64>, ptr %p
  %pointers = load <2 x ptr>, ptr %p
  store <2 x i64> %numbers, ptr %out
  ret <2 x ptr> %pointers
}
