; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @next_element(
; CHECK: ret i32 1
define i32 @next_element(ptr %base, i64 %i) {
  %j = add i64 %i, 1
  %p = getelementptr i32, ptr %base, i64 %i
  %q = getelementptr i32, ptr %base, i64 %j
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @any_element(
; CHECK: ret i32 %v
define i32 @any_element(ptr %base, i64 %i, i64 %j) {
  %p = getelementptr i32, ptr %base, i64 %i
  %q = getelementptr i32, ptr %base, i64 %j
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @overlapping(
; CHECK: ret i32 %v
define i32 @overlapping(ptr %base) {
  %p = getelementptr i8, ptr %base, i64 0
  %q = getelementptr i8, ptr %base, i64 3
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @other_field(
; CHECK: ret i32 1
define i32 @other_field(ptr %base, i64 %i, i64 %j) {
  %p = getelementptr { i32, i32 }, ptr %base, i64 %i, i32 0
  %q = getelementptr { i32, i32 }, ptr %base, i64 %j, i32 1
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @odd_stride(
; CHECK: ret i32 1
define i32 @odd_stride(ptr %base, i64 %i, i64 %j) {
  %p = getelementptr inbounds { i32, i32, i32 }, ptr %base, i64 %i, i32 0
  %q = getelementptr inbounds { i32, i32, i32 }, ptr %base, i64 %j, i32 1
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @odd_stride_may_wrap(
; CHECK: ret i32 %v
define i32 @odd_stride_may_wrap(ptr %base, i64 %i, i64 %j) {
  %p = getelementptr { i32, i32, i32 }, ptr %base, i64 %i, i32 0
  %q = getelementptr { i32, i32, i32 }, ptr %base, i64 %j, i32 1
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @array_after_field(
; CHECK: ret i32 1
define i32 @array_after_field(ptr %p, i64 %i) {
  %q = getelementptr inbounds nuw { i32, [4 x i32] }, ptr %p, i64 0, i32 1, i64 %i
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @index_may_be_negative(
; CHECK: ret i32 %v
define i32 @index_may_be_negative(ptr %p, i64 %i) {
  %q = getelementptr inbounds { i32, [4 x i32] }, ptr %p, i64 0, i32 1, i64 %i
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; Each trip loads what the one before has stored.
; CHECK-LABEL: @other_trip(
; CHECK: call void @use(i32 %v)
define void @other_trip() {
entry:
  %base = alloca [100 x i32]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %j, %loop ]
  %j = add i64 %i, 1
  %p = getelementptr i32, ptr %base, i64 %i
  %q = getelementptr i32, ptr %base, i64 %j
  %v = load i32, ptr %p
  call void @use(i32 %v)
  store i32 2, ptr %q
  br label %loop
}

declare void @use(i32)
