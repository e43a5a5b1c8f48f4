; RUN: opt -passes=sroa -S %s | FileCheck %s

; A store of a struct makes its padding undefined, also where that was poison.

; CHECK-LABEL: @between_members(
; CHECK: ret i8 undef
define i8 @between_members(i64 %old, { i8, i32 } %new) {
  %slot = alloca { i8, i32 }
  store i64 %old, ptr %slot
  store { i8, i32 } %new, ptr %slot
  %padding = getelementptr i8, ptr %slot, i64 1
  %r = load i8, ptr %padding
  ret i8 %r
}

; CHECK-LABEL: @at_the_end(
; CHECK: ret i16 undef
define i16 @at_the_end(i64 %old, { i32, i16 } %new) {
  %slot = alloca { i32, i16 }
  store i64 %old, ptr %slot
  store { i32, i16 } %new, ptr %slot
  %padding = getelementptr i8, ptr %slot, i64 6
  %r = load i16, ptr %padding
  ret i16 %r
}
