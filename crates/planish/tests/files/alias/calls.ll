; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @only_reads(
; CHECK: ret i32 1
define i32 @only_reads(ptr %p) {
  store i32 1, ptr %p
  call void @f(ptr %p) memory(read)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @hidden_state(
; CHECK: ret i32 1
define i32 @hidden_state(ptr %p) {
  store i32 1, ptr %p
  call void @f(ptr %p) memory(inaccessiblemem: write)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @other_argument(
; CHECK: ret i32 1
define i32 @other_argument(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  call void @f(ptr %q) memory(argmem: write)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @own_argument(
; CHECK: ret i32 %v
define i32 @own_argument(ptr noalias %p) {
  store i32 1, ptr %p
  call void @f(ptr %p) memory(argmem: write)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @read_only_argument(
; CHECK: ret i32 1
define i32 @read_only_argument() {
  %p = alloca i32
  store i32 1, ptr %p
  call void @f(ptr readonly captures(none) %p)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @may_be_errno(
; CHECK: ret i32 %v
define i32 @may_be_errno(ptr %p) {
  store i32 1, ptr %p
  call void @f(ptr null) memory(errnomem: write)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @fill_ends_before(
; CHECK: ret i32 1
define i32 @fill_ends_before(ptr %q) {
  %p = getelementptr i8, ptr %q, i64 8
  store i32 1, ptr %p
  call void @llvm.memset.p0.i64(ptr %q, i8 0, i64 8, i1 false)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @fill_reaches_in(
; CHECK: ret i32 %v
define i32 @fill_reaches_in(ptr %q) {
  %p = getelementptr i8, ptr %q, i64 8
  store i32 1, ptr %p
  call void @llvm.memset.p0.i64(ptr %q, i8 0, i64 9, i1 false)
  %v = load i32, ptr %p
  ret i32 %v
}

declare void @f(ptr)
