; RUN: opt -passes=load-combine -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @high_byte_first(
; CHECK-NOT: load i8
; CHECK: load i16, ptr %p, align 1
; CHECK-NEXT: call i16 @llvm.bswap.i16
; CHECK-NEXT: zext i16
; CHECK-NEXT: shl i32 {{.*}}, 4
define i32 @high_byte_first(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %wide_a = zext i8 %a to i32
  %wide_b = zext i8 %b to i32
  %high = shl i32 %wide_a, 12
  %low = shl i32 %wide_b, 4
  %r = or i32 %high, %low
  ret i32 %r
}

; CHECK-LABEL: @store_between(
; CHECK-NOT: load i16
; CHECK: ret
define i16 @store_between(ptr %p, ptr %other) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  store i8 0, ptr %other
  %b = load i8, ptr %q
  %low = zext i8 %a to i16
  %wide_b = zext i8 %b to i16
  %high = shl i16 %wide_b, 8
  %r = or i16 %high, %low
  ret i16 %r
}

; CHECK-LABEL: @gap(
; CHECK-NOT: load i16
; CHECK: ret
define i16 @gap(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 2
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %low = zext i8 %a to i16
  %wide_b = zext i8 %b to i16
  %high = shl i16 %wide_b, 8
  %r = or i16 %high, %low
  ret i16 %r
}
