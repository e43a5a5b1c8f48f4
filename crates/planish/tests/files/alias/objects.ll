; RUN: opt -passes=newgvn -S %s | FileCheck %s

@global = global i32 0

; CHECK-LABEL: @two_parameters(
; CHECK: ret i32 %v
define i32 @two_parameters(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @noalias_parameter(
; CHECK: ret i32 1
define i32 @noalias_parameter(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @alloca_and_parameter(
; CHECK: ret i32 1
define i32 @alloca_and_parameter(ptr %q) {
  %p = alloca i32
  call void @keep(ptr %p)
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @choice_of_others(
; CHECK: ret i32 1
define i32 @choice_of_others(i1 %c) {
  %p = alloca i32
  %other = alloca i32
  %q = select i1 %c, ptr %other, ptr @global
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @choice_of_itself(
; CHECK: ret i32 %v
define i32 @choice_of_itself(i1 %c) {
  %p = alloca i32
  %q = select i1 %c, ptr %p, ptr @global
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @too_small(
; CHECK: ret i32 1
define i32 @too_small(ptr %q) {
  %p = getelementptr i8, ptr @global, i64 0
  store i32 1, ptr %p
  store i64 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @too_far_in(
; CHECK: ret i32 1
define i32 @too_far_in(ptr %base) {
  %p = getelementptr i8, ptr @global, i64 0
  %q = getelementptr inbounds i8, ptr %base, i64 4
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @base_may_be_outside(
; CHECK: ret i32 %v
define i32 @base_may_be_outside(ptr %base) {
  %p = getelementptr i8, ptr @global, i64 0
  %q = getelementptr i8, ptr %base, i64 4
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

declare void @keep(ptr)
