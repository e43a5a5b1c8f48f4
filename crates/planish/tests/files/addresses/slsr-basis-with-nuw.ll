; A basis must not be poison where the address that is computed from it was not.
; RUN: opt -passes=slsr -S %s | FileCheck %s

; For a negative stride only the first product is poison.
; CHECK-LABEL: @negative_stride(
; CHECK: %twice = mul nsw i32 %stride, 2
; CHECK: %second = getelementptr [3 x i8], ptr %first,
define ptr @negative_stride(ptr %base, i32 noundef %stride) {
  %twice = mul nuw nsw i32 %stride, 2
  %twice.wide = sext i32 %twice to i64
  %first = getelementptr [3 x i8], ptr %base, i64 %twice.wide
  call void @use(ptr %first)
  %thrice = mul nsw i32 %stride, 3
  %thrice.wide = sext i32 %thrice to i64
  %second = getelementptr [3 x i8], ptr %base, i64 %thrice.wide
  ret ptr %second
}

declare void @use(ptr)
