; RUN: opt -passes=dse -S %s | FileCheck %s

; CHECK-LABEL: @put_back(
; CHECK-NEXT: ret void
define void @put_back(ptr %p) {
  %v = load i32, ptr %p
  store i32 %v, ptr %p
  ret void
}

; CHECK-LABEL: @restored(
; CHECK: store i32 %v
define void @restored(ptr %p) {
  %v = load i32, ptr %p
  call void @use()
  store i32 %v, ptr %p
  ret void
}

; CHECK-LABEL: @zeroed(
; CHECK-NOT: store i32 0
; CHECK: store i32 1
define ptr @zeroed() {
  %p = call ptr @calloc(i64 2, i64 4)
  %q = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %p
  store i32 1, ptr %q
  ret ptr %p
}

; CHECK-LABEL: @merged(
; CHECK-NEXT: store i32 1793, ptr %p
; CHECK-NEXT: ret void
define void @merged(ptr %p) {
  store i32 1, ptr %p
  %q = getelementptr i8, ptr %p, i64 1
  store i8 7, ptr %q
  ret void
}

; CHECK-LABEL: @read_in_between(
; CHECK-NEXT: store i32 1, ptr %p
; CHECK: store i8 7
define i8 @read_in_between(ptr %p) {
  store i32 1, ptr %p
  %v = load i8, ptr %p
  store i8 7, ptr %p
  ret i8 %v
}

declare void @use()
declare ptr @calloc(i64, i64)
