; Comparisons look through operations, and use what is known where they stand.
; RUN: opt -passes=instcombine -S %s -o %t
; RUN: FileCheck %s < %t
; RUN: opt -passes=instcombine -S < %t | tail -n +2 | diff - <(tail -n +2 %t)

target datalayout = "e-i64:64-n8:16:32:64"

; CHECK-LABEL: @strict(
; CHECK-NEXT: %r = icmp slt i32 %x, 6
define i1 @strict(i32 %x) {
  %r = icmp sle i32 %x, 5
  ret i1 %r
}

; CHECK-LABEL: @scaled_bound_stays_one_sided(
; CHECK-NEXT: %r = icmp sgt i32 %x, 8
define i1 @scaled_bound_stays_one_sided(i32 %x) {
  %m = shl nsw i32 %x, 2
  %r = icmp sgt i32 %m, 33
  ret i1 %r
}

; CHECK-LABEL: @wrapping_product(
; CHECK-NEXT: %m = mul i32 %x, 12
define i1 @wrapping_product(i32 %x) {
  %m = mul i32 %x, 12
  %r = icmp sgt i32 %m, 33
  ret i1 %r
}

; CHECK-LABEL: @range(
; CHECK-NEXT: add i32 %x, -5
; CHECK-NEXT: %r = icmp ult i32 {{.*}}, 4
define i1 @range(i32 %x) {
  %above = icmp sgt i32 %x, 4
  %below = icmp slt i32 %x, 9
  %r = and i1 %above, %below
  ret i1 %r
}

; CHECK-LABEL: @decided_by_a_branch(
; CHECK: ret i1 true
; CHECK: %s = icmp ult i32 %x, 20
define i1 @decided_by_a_branch(i32 %x) {
  %small = icmp ult i32 %x, 10
  br i1 %small, label %then, label %else
then:
  %r = icmp ult i32 %x, 20
  ret i1 %r
else:
  %s = icmp ult i32 %x, 20
  ret i1 %s
}

; CHECK-LABEL: @decided_by_an_assumption(
; CHECK: ret i1 false
define i1 @decided_by_an_assumption(i32 %x) {
  %small = icmp ult i32 %x, 10
  call void @llvm.assume(i1 %small)
  %r = icmp eq i32 %x, 20
  ret i1 %r
}

; CHECK-LABEL: @range_attribute_goes_with_its_guard(
; CHECK-NEXT: %count = call i32 @llvm.ctpop
define i1 @range_attribute_goes_with_its_guard(i32 %x) {
  %set = icmp ne i32 %x, 0
  %count = call range(i32 1, 33) i32 @llvm.ctpop.i32(i32 %x)
  %few = icmp ult i32 %count, 2
  %r = select i1 %set, i1 %few, i1 false
  ret i1 %r
}

; CHECK-LABEL: @table(
; CHECK-NEXT: add i64 %i, -2
; CHECK-NEXT: %r = icmp ult i64 {{.*}}, 3
define i1 @table(i64 %i) {
  %p = getelementptr inbounds i8, ptr @classes, i64 %i
  %class = load i8, ptr %p
  %bit = and i8 %class, 4
  %r = icmp ne i8 %bit, 0
  ret i1 %r
}

; CHECK-LABEL: @table_with_two_runs(
; CHECK: load i8
define i1 @table_with_two_runs(i64 %i) {
  %p = getelementptr inbounds i8, ptr @classes, i64 %i
  %class = load i8, ptr %p
  %bit = and i8 %class, 1
  %r = icmp ne i8 %bit, 0
  ret i1 %r
}

; CHECK-LABEL: @moving_pointer_is_not_null(
; CHECK: ret i1 false
define i1 @moving_pointer_is_not_null(ptr nonnull %start, ptr %end) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr inbounds i8, ptr %p, i64 -4
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  %r = icmp eq ptr %p, null
  ret i1 %r
}

; CHECK-LABEL: @wrapping_pointer_may_be_null(
; CHECK: %r = icmp eq ptr %p, null
define i1 @wrapping_pointer_may_be_null(ptr nonnull %start, ptr %end) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr i8, ptr %p, i64 -4
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  %r = icmp eq ptr %p, null
  ret i1 %r
}

@classes = constant [8 x i8] c"\00\01\04\05\04\01\00\00"
