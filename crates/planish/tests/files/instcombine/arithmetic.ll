; Sums, products, shifts and bitwise operations reach their canonical forms.
; RUN: opt -passes=instcombine -S %s -o %t
; RUN: FileCheck %s < %t
; RUN: opt -passes=instcombine -S < %t | tail -n +2 | diff - <(tail -n +2 %t)

target datalayout = "e-i64:64-n8:16:32:64"

; CHECK-LABEL: @constants_join(
; CHECK-NEXT: %b = add nsw i32 %x, 3
define i32 @constants_join(i32 %x) {
  %a = add nsw i32 %x, 1
  %b = add nsw i32 %a, 2
  ret i32 %b
}

; CHECK-LABEL: @joined_constant_wraps(
; CHECK-NEXT: %b = add i8 %x, -56
define i8 @joined_constant_wraps(i8 %x) {
  %a = add nsw i8 %x, 100
  %b = add nsw i8 %a, 100
  ret i8 %b
}

; CHECK-LABEL: @each_lane(
; CHECK-NEXT: %r = shl <2 x i32> %x, <i32 2, i32 3>
define <2 x i32> @each_lane(<2 x i32> %x) {
  %r = mul <2 x i32> %x, <i32 4, i32 8>
  ret <2 x i32> %r
}

; CHECK-LABEL: @product_plus_its_factor_settles(
; CHECK-NEXT: mul i32 %x, 24
; CHECK-NEXT: %r = add i32 {{.*}}, 24
define i32 @product_plus_its_factor_settles(i32 %x) {
  %a = add i32 %x, 1
  %r = mul i32 %a, 24
  ret i32 %r
}

; CHECK-LABEL: @terms_cancel(
; CHECK-NEXT: %r = sub i32 %x, %y
define i32 @terms_cancel(i32 %x, i32 %y) {
  %a = add i32 %x, %y
  %b = shl i32 %x, 1
  %r = sub i32 %b, %a
  ret i32 %r
}

; CHECK-LABEL: @shorter_formula(
; CHECK-NEXT: %r = xor i32 %{{[ab]}}, %{{[ab]}}
define i32 @shorter_formula(i32 %a, i32 %b) {
  %both = and i32 %a, %b
  %either = or i32 %a, %b
  %r = xor i32 %both, %either
  ret i32 %r
}

; CHECK-LABEL: @unread_bits(
; CHECK-NEXT: %r = and i32 %x, 255
define i32 @unread_bits(i32 %x) {
  %set = or i32 %x, 256
  %r = and i32 %set, 255
  ret i32 %r
}

; CHECK-LABEL: @flags_are_inferred(
; CHECK: %r = add nuw nsw i32 %w, 7
define i32 @flags_are_inferred(i8 %x) {
  %w = zext i8 %x to i32
  %r = add i32 %w, 7
  ret i32 %r
}

; CHECK-LABEL: @signed_division_stays(
; CHECK-NEXT: %r = sdiv i32 %x, 4
define i32 @signed_division_stays(i32 %x) {
  %r = sdiv i32 %x, 4
  ret i32 %r
}

; CHECK-LABEL: @rotation(
; CHECK-NEXT: %r = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 5)
define i32 @rotation(i32 %x) {
  %a = shl i32 %x, 5
  %b = lshr i32 %x, 27
  %r = or i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @narrowed(
; CHECK-NEXT: %r = add i8 %x, %y
define i8 @narrowed(i8 %x, i8 %y) {
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %s = add i32 %a, %b
  %r = trunc i32 %s to i8
  ret i8 %r
}

; CHECK-LABEL: @widened(
; CHECK-NEXT: zext i8 %x to i64
; CHECK-NEXT: %r = add nuw nsw i64
define i64 @widened(i8 %x) {
  %a = zext i8 %x to i32
  %s = add i32 %a, 3
  %r = zext i32 %s to i64
  ret i64 %r
}

; CHECK-LABEL: @shift_between_casts(
; CHECK-NEXT: %r = lshr i64 %x, 3
define i64 @shift_between_casts(i64 %x) {
  %low = trunc nuw i64 %x to i32
  %s = lshr i32 %low, 3
  %r = zext i32 %s to i64
  ret i64 %r
}

; CHECK-LABEL: @wrapping_sum_is_not_widened(
; CHECK: %r = zext i32 %s to i64
define i64 @wrapping_sum_is_not_widened(i8 %x) {
  %a = zext i8 %x to i32
  %s = add i32 %a, -3
  %r = zext i32 %s to i64
  ret i64 %r
}

; CHECK-LABEL: @constant_expressions(
; CHECK-NEXT: ret i1 true
define i1 @constant_expressions() {
  %low = and i64 ptrtoint (ptr inttoptr (i64 7 to ptr) to i64), 1
  %odd = icmp ne i64 %low, 0
  %set = icmp ne i64 ptrtoint (ptr @global to i64), 0
  %r = and i1 %odd, %set
  ret i1 %r
}

; CHECK-LABEL: @scalable_offset_is_no_constant(
; CHECK-NEXT: %p = getelementptr <vscale x 4 x i32>
define i64 @scalable_offset_is_no_constant() {
  %p = getelementptr <vscale x 4 x i32>, ptr @global, i64 1
  %r = ptrtoint ptr %p to i64
  ret i64 %r
}

@global = external global i32
