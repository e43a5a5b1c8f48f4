; RUN: opt -passes=instcombine -S %s | FileCheck %s

; The range makes the count poison for zero, where the select gives false.
; CHECK-LABEL: @ranged_count(
; CHECK-NOT: range(i32 1
; CHECK: ret i1
define i1 @ranged_count(i32 %x) {
  %any = icmp ne i32 %x, 0
  %count = call range(i32 1, 33) i32 @llvm.ctpop.i32(i32 %x)
  %one = icmp eq i32 %count, 1
  %single = select i1 %any, i1 %one, i1 false
  ret i1 %single
}

; CHECK-LABEL: @undefined_mask_lane(
; CHECK: select i1 %c, <2 x i16> <i16 77, i16 99>
define <2 x i16> @undefined_mask_lane(<2 x i16> %v, i1 %c) {
  %moved = shufflevector <2 x i16> %v, <2 x i16> poison, <2 x i32> <i32 undef, i32 0>
  %chosen = select i1 %c, <2 x i16> <i16 77, i16 99>, <2 x i16> %moved
  ret <2 x i16> %chosen
}

; A negative number gives 0, even if the shift is too far.
; CHECK-LABEL: @clamp_of_any_shift(
; CHECK: select
define i32 @clamp_of_any_shift(i32 %x, i32 %amount) {
  %shifted = ashr i32 %x, %amount
  %capped = call i32 @llvm.smin.i32(i32 %shifted, i32 255)
  %negative = icmp slt i32 %x, 0
  %clamped = select i1 %negative, i32 0, i32 %capped
  ret i32 %clamped
}

; CHECK-LABEL: @clamp_of_constant_shift(
; CHECK-NOT: select
; CHECK: ret i32
define i32 @clamp_of_constant_shift(i32 %x) {
  %shifted = ashr i32 %x, 8
  %capped = call i32 @llvm.smin.i32(i32 %shifted, i32 255)
  %negative = icmp slt i32 %x, 0
  %clamped = select i1 %negative, i32 0, i32 %capped
  ret i32 %clamped
}
