; RUN: opt -passes=vector-combine -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @same_operation(
; CHECK-NEXT: %r = mul nuw <4 x i32> %v, <i32 3, i32 5, i32 3, i32 5>
; CHECK-NEXT: ret
define <4 x i32> @same_operation(<4 x i32> %v) {
  %x = shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> <i32 0, i32 2>
  %y = shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> <i32 1, i32 3>
  %a = mul nuw nsw <2 x i32> %x, splat (i32 3)
  %b = mul nuw <2 x i32> %y, splat (i32 5)
  %r = shufflevector <2 x i32> %a, <2 x i32> %b, <4 x i32> <i32 0, i32 2, i32 1, i32 3>
  ret <4 x i32> %r
}

; CHECK-LABEL: @other_operation(
; CHECK: %r = shufflevector
define <4 x i32> @other_operation(<4 x i32> %v) {
  %x = shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> <i32 0, i32 2>
  %y = shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> <i32 1, i32 3>
  %a = mul nuw nsw <2 x i32> %x, splat (i32 3)
  %b = add <2 x i32> %y, splat (i32 5)
  %r = shufflevector <2 x i32> %a, <2 x i32> %b, <4 x i32> <i32 0, i32 2, i32 1, i32 3>
  ret <4 x i32> %r
}

; CHECK-LABEL: @field_has_another_use(
; CHECK: %r = shufflevector
define <4 x i32> @field_has_another_use(<4 x i32> %v, ptr %p) {
  %x = shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> <i32 0, i32 2>
  %y = shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> <i32 1, i32 3>
  %a = mul nuw nsw <2 x i32> %x, splat (i32 3)
  %b = mul <2 x i32> %y, splat (i32 5)
  %r = shufflevector <2 x i32> %a, <2 x i32> %b, <4 x i32> <i32 0, i32 2, i32 1, i32 3>
  store <2 x i32> %a, ptr %p
  ret <4 x i32> %r
}

; CHECK-LABEL: @bits_of_a_mask(
; CHECK: bitcast <4 x i1> %mask to i4
; CHECK-NEXT: %r = zext i4
define i32 @bits_of_a_mask(<4 x i1> %mask) {
  %bits = select <4 x i1> %mask, <4 x i32> <i32 1, i32 2, i32 4, i32 8>, <4 x i32> zeroinitializer
  %r = call i32 @llvm.vector.reduce.or.v4i32(<4 x i32> %bits)
  ret i32 %r
}

; CHECK-LABEL: @bits_in_another_order(
; CHECK: %r = call i32 @llvm.vector.reduce.or
define i32 @bits_in_another_order(<4 x i1> %mask) {
  %bits = select <4 x i1> %mask, <4 x i32> <i32 8, i32 4, i32 2, i32 1>, <4 x i32> zeroinitializer
  %r = call i32 @llvm.vector.reduce.or.v4i32(<4 x i32> %bits)
  ret i32 %r
}
