; RUN: opt -passes=separate-const-offset-from-gep -S %s | FileCheck %s
; A constant index need not be a number, and is then part of the variable address.
target triple = "x86_64-unknown-linux-gnu"

@offset = external global i8

; CHECK-LABEL: @address_of_a_symbol(
; CHECK: [[BASE:%.*]] = getelementptr i8, ptr %p, i64 ptrtoint (ptr @offset to i64)
; CHECK: getelementptr i8, ptr [[BASE]], i64 4
define ptr @address_of_a_symbol(ptr %p) {
  %field = getelementptr i8, ptr %p, i64 4
  %q = getelementptr i8, ptr %field, i64 ptrtoint (ptr @offset to i64)
  ret ptr %q
}

; CHECK-LABEL: @very_wide(
; CHECK: [[BASE:%.*]] = getelementptr i8, ptr %p, i64 3
; CHECK: getelementptr i8, ptr [[BASE]], i64 4
define ptr @very_wide(ptr %p) {
  %field = getelementptr i8, ptr %p, i64 4
  %q = getelementptr i8, ptr %field, i256 3
  ret ptr %q
}
