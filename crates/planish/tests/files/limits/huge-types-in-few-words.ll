; None of these types is spelled out member by member.
; RUN: opt -passes=gvn,instcombine -S %s | FileCheck %s

%empty = type { [256 x [256 x [256 x [256 x [256 x {}]]]]] }
@g = constant i64 5

; CHECK-LABEL: @members_without_bytes(
; CHECK: ret %empty zeroinitializer
define %empty @members_without_bytes() {
  %r = load %empty, ptr @g
  ret %empty %r
}

; CHECK-LABEL: @two_lanes_of_many(
; CHECK: shufflevector <1000000000 x i8> %x
define <2 x i8> @two_lanes_of_many(<1000000000 x i8> %x) {
  %r = shufflevector <1000000000 x i8> %x, <1000000000 x i8> splat (i8 1), <2 x i32> <i32 5, i32 1999999999>
  ret <2 x i8> %r
}

; CHECK-LABEL: @half_of_a_store(
; CHECK: load <500000000 x i8>
define <500000000 x i8> @half_of_a_store(<1000000000 x i8> %x, ptr %p) {
  store <1000000000 x i8> %x, ptr %p
  %r = load <500000000 x i8>, ptr %p
  ret <500000000 x i8> %r
}

; CHECK-LABEL: @stored_members_without_bytes(
; CHECK: ret i8 0
define i8 @stored_members_without_bytes(ptr %p) {
  store { i16, %empty } zeroinitializer, ptr %p
  %r = load i8, ptr %p
  ret i8 %r
}
