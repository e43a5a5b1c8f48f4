; RUN: opt -passes=newgvn -S %s | FileCheck %s

@words = constant [2 x i32] [i32 10, i32 20]

; CHECK-LABEL: @part_of_a_store(
; CHECK: [[HIGH:%.+]] = lshr i32 %x, 16
; CHECK-NEXT: [[PART:%.+]] = trunc i32 [[HIGH]] to i16
; CHECK-NEXT: ret i16 [[PART]]
define i16 @part_of_a_store(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %q = getelementptr i8, ptr %p, i64 2
  %v = load i16, ptr %q
  ret i16 %v
}

; CHECK-LABEL: @wider_than_the_store(
; CHECK: %v = load i32
define i32 @wider_than_the_store(ptr %p, i16 %x) {
  store i16 %x, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}

; Poison in another lane must not spread.
; CHECK-LABEL: @lane_of_a_store(
; CHECK: [[LANE:%.+]] = extractelement <4 x i32> %x, i64 3
; CHECK-NEXT: bitcast i32 [[LANE]] to float
define float @lane_of_a_store(ptr %p, <4 x i32> %x) {
  store <4 x i32> %x, ptr %p
  %q = getelementptr i8, ptr %p, i64 12
  %v = load float, ptr %q
  ret float %v
}

; CHECK-LABEL: @part_of_a_defined_load(
; CHECK: trunc i32 %wide to i8
define i8 @part_of_a_defined_load(ptr %p) {
  %wide = load i32, ptr %p, !noundef !{}
  call void @use(i32 %wide) memory(none)
  %v = load i8, ptr %p
  ret i8 %v
}

; Poison in another byte must not spread.
; CHECK-LABEL: @part_of_any_load(
; CHECK-NEXT: [[BYTES:%.+]] = load <4 x i8>, ptr %p
; CHECK-NEXT: freeze <4 x i8> [[BYTES]]
; CHECK-NOT: load
; CHECK: ret i8
define i8 @part_of_any_load(ptr %p) {
  %wide = load i32, ptr %p
  call void @use(i32 %wide) memory(none)
  %v = load i8, ptr %p
  ret i8 %v
}

; CHECK-LABEL: @pointer_after_number(
; CHECK: %v = load ptr
define ptr @pointer_after_number(ptr %p) {
  %number = load i64, ptr %p
  call void @use(i64 %number) memory(none)
  %v = load ptr, ptr %p
  ret ptr %v
}

; CHECK-LABEL: @filled(
; CHECK: call void @use(i16 257, i16 %past)
define void @filled(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 21, i1 false)
  %q = getelementptr i8, ptr %p, i64 18
  %inside = load i16, ptr %q
  %r = getelementptr i8, ptr %p, i64 20
  %past = load i16, ptr %r
  call void @use(i16 %inside, i16 %past)
  ret void
}

; CHECK-LABEL: @copied(
; CHECK: call void @use(i32 20, i32 %x)
define void @copied(ptr noalias %p, ptr noalias %q, ptr %from, i32 %x) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @words, i64 8, i1 false)
  store i32 %x, ptr %from
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %from, i64 8, i1 false)
  store i32 0, ptr %from
  %second = getelementptr i8, ptr %p, i64 4
  %a = load i32, ptr %second
  %b = load i32, ptr %q
  call void @use(i32 %a, i32 %b)
  ret void
}

; CHECK-LABEL: @new_memory(
; CHECK: call void @use(i32 undef, i32 0)
define void @new_memory() {
  %slot = alloca i32
  %zeroed = call noalias ptr @calloc(i64 1, i64 4)
  %a = load i32, ptr %slot
  %b = load i32, ptr %zeroed
  call void @use(i32 %a, i32 %b)
  ret void
}

; CHECK-LABEL: @needless_store(
; CHECK-NEXT: %v = load
; CHECK-NEXT: call void @use(i32 %v)
; CHECK-NEXT: store i32 %v
define void @needless_store(ptr %p) {
  %v = load i32, ptr %p
  store i32 %v, ptr %p
  call void @use(i32 %v)
  store i32 %v, ptr %p
  ret void
}

; CHECK-LABEL: @same_value_anywhere(
; CHECK: call void @use(i32 %v, i32 %last)
define void @same_value_anywhere(ptr %p, ptr %q) {
  %v = load i32, ptr %p, align 4
  store i32 %v, ptr %q, align 4
  %again = load i32, ptr %p, align 4
  store i32 %v, ptr %q, align 1
  %other = getelementptr i8, ptr %q, i64 5
  store i32 %v, ptr %other, align 1
  %last = load i32, ptr %p, align 4
  call void @use(i32 %again, i32 %last)
  ret void
}

; CHECK-LABEL: @volatile_and_atomic(
; CHECK: call void @use(i32 %a, i32 %b)
define void @volatile_and_atomic(ptr %p, ptr noalias %q) {
  store i32 1, ptr %p
  store i32 1, ptr %q
  %a = load volatile i32, ptr %p
  %b = load atomic i32, ptr %q unordered, align 4
  call void @use(i32 %a, i32 %b)
  ret void
}

declare void @use(...)
declare ptr @calloc(i64, i64)
