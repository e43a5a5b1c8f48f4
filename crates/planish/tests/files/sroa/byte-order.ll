; RUN: opt -data-layout=e -passes=sroa -S %s | FileCheck %s --check-prefixes=CHECK,LITTLE
; RUN: opt -data-layout=E -passes=sroa -S %s | FileCheck %s --check-prefixes=CHECK,BIG

; CHECK-LABEL: @byte_of_a_word(
; LITTLE-NEXT: ret i8 3
; BIG-NEXT: ret i8 2
define i8 @byte_of_a_word() {
  %slot = alloca i32
  store i32 u0x01020304, ptr %slot
  %second = getelementptr i8, ptr %slot, i64 1
  %v = load i8, ptr %second
  ret i8 %v
}

; CHECK-LABEL: @word_of_bytes(
; LITTLE-NEXT: ret i16 513
; BIG-NEXT: ret i16 258
define i16 @word_of_bytes() {
  %slot = alloca i16
  store i8 1, ptr %slot
  %second = getelementptr i8, ptr %slot, i64 1
  store i8 2, ptr %second
  %v = load i16, ptr %slot
  ret i16 %v
}
