; Each change here is allowed: in the second module, the text after an arrow replaces its line.
; RUN: sed -E 's/^.*; =[>]//' %s > after.ll
; RUN: planish check -v --skip-local %s after.ll | FileCheck %s
; RUN: (echo 'target datalayout = "E"'; cat after.ll) | not planish check %s - 2>&1 | FileCheck %s --check-prefix=LAYOUT
; CHECK: @never_defined is not exercised: undefined behaviour: division by zero
; CHECK-NEXT: functions: 14 agree, 0 differ, 1 not exercised
; LAYOUT: the data layout is not that of

@unread = internal global i32 0
@unwritten = internal global i32 3 ; => @unwritten = internal constant i32 3

declare void @observe(ptr)
declare void @make(ptr captures(none)) nounwind
declare i32 @pure(i32, ptr) nounwind willreturn memory(none)

define i8 @dropped_flag(i8 %a) {
  %b = add nsw i8 %a, 1 ; => %b = add i8 %a, 1
  ret i8 %b
}

define i1 @overflow_is_poison(i8 %a) {
  %b = add nsw i8 %a, 1
  %greater = icmp sgt i8 %b, %a
  ret i1 %greater ; => ret i1 true
}

define i8 @chosen_undef(i8 %a) {
  %b = or i8 %a, undef
  ret i8 %b ; => ret i8 -1
}

define i32 @division_is_defined(i32 %a) {
  %one = udiv i32 %a, %a
  ret i32 %one ; => ret i32 1
}

define i32 @separate_arguments(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %value = load i32, ptr %p
  ret i32 %value ; => ret i32 1
}

define i32 @separate_types(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  store float 2.0, ptr %q, !tbaa !4
  %value = load i32, ptr %p, !tbaa !3
  ret i32 %value ; => ret i32 1
}

define void @moved_slot() {
  %unused = alloca [100 x i8] ; =>
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @observe(ptr %slot)
  ret void
}

define i32 @merged_calls(i32 noundef %a) {
  %first = call i32 @pure(i32 %a, ptr @unwritten)
  %second = call i32 @pure(i32 %a, ptr @unwritten) ; => %second = add i32 %first, 0
  %sum = add i32 %first, %second
  ret i32 %sum
}

define float @any_nan(float %a) {
  %same = fmul float %a, 1.0
  ret float %same ; => ret float %a
}

define float @either_zero(float %a) {
  %sum = fadd nsz float %a, 0.0
  ret float %sum ; => ret float %a
}

define void @copy_dies(ptr byval(i32) %copy, ptr %out) {
  store i32 1, ptr %copy ; =>
  store ptr %copy, ptr %out
  ret void
}

define i1 @store_is_unread(ptr %p) {
  store i32 1, ptr @unread ; =>
  %same = icmp eq ptr %p, @unread
  ret i1 %same
}

define i32 @counts_on_alignment() {
  %slot = alloca [4 x i8], align 1
  store i32 1, ptr %slot, align 4
  %value = load i32, ptr %slot, align 4
  ret i32 %value ; => ret i32 1
}

define void @made_in_place(ptr noalias dereferenceable(8) %result) {
  %slot = alloca i64
  call void @make(ptr %slot) ; => call void @make(ptr %result)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %slot, i64 8, i1 false) ; =>
  ret void
}

define i32 @never_defined(i32 %a) {
  %b = udiv i32 %a, 0
  ret i32 %b ; => ret i32 7
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
