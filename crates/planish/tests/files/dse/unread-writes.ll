; RUN: opt -passes=dse -S %s | FileCheck %s

; CHECK-LABEL: @written_over_on_all_paths(
; CHECK-NEXT: br i1
define void @written_over_on_all_paths(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %then, label %else
then:
  store i64 2, ptr %p
  ret void
else:
  store i16 3, ptr %p
  %high = getelementptr i8, ptr %p, i64 2
  store i16 4, ptr %high
  ret void
}

; CHECK-LABEL: @written_over_on_one_path(
; CHECK-NEXT: store i32 1
define void @written_over_on_one_path(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %then, label %done
then:
  store i32 2, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @may_be_read(
; CHECK-NEXT: store i32 1
define i32 @may_be_read(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %v = load i32, ptr %q
  store i32 2, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @may_unwind(
; CHECK-NEXT: store i32 1, ptr %p
; CHECK-NEXT: call void @use()
define void @may_unwind(ptr %p, ptr noalias dead_on_unwind %q) {
  store i32 1, ptr %p
  store i32 1, ptr %q
  call void @use() memory(none)
  store i32 2, ptr %p
  store i32 2, ptr %q
  ret void
}

; CHECK-LABEL: @published(
; CHECK-NEXT: store i32 1
define void @published(ptr %p, ptr %flag) {
  store i32 1, ptr %p
  store atomic i32 1, ptr %flag release, align 4
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @gone_afterwards(
; CHECK-NOT: store i32
; CHECK: store volatile
define void @gone_afterwards(ptr %heap) {
  %slot = alloca i32
  call void @use(ptr %slot)
  store i32 1, ptr %heap
  call void @free(ptr %heap)
  store i32 2, ptr %slot
  store volatile i32 3, ptr %slot
  ret void
}

; CHECK-LABEL: @returned_allocation(
; CHECK: store i32 1
define ptr @returned_allocation() {
  %heap = call noalias ptr @malloc(i64 4)
  store i32 1, ptr %heap
  ret ptr %heap
}

; The later store is to the address of another trip.
; CHECK-LABEL: @address_changes(
; CHECK: store i32 1
; CHECK: store i32 2
define void @address_changes(ptr %base, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %p = getelementptr i32, ptr %base, i64 %i
  %done = icmp eq i64 %i, %count
  br i1 %done, label %exit, label %body
body:
  store i32 1, ptr %p
  %next = add i64 %i, 1
  br label %loop
exit:
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @endless_loop(
; CHECK: store i32 1
define void @endless_loop(ptr %p) {
  br label %loop
loop:
  store i32 1, ptr %p
  br label %loop
}

; CHECK-LABEL: @initialized_by_the_callee(
; CHECK-NOT: store i16 1
; CHECK: store i16 2
define void @initialized_by_the_callee() {
  %slot = alloca i32
  %high = getelementptr i8, ptr %slot, i64 2
  store i16 1, ptr %slot
  store i16 2, ptr %high
  call void @fill(ptr %slot)
  ret void
}

; CHECK-LABEL: @shortened(
; CHECK: [[REST:%.+]] = getelementptr inbounds i8, ptr %p, i64 8
; CHECK-NEXT: @llvm.memset.p0.i64(ptr align 8 [[REST]], i8 0, i64 24, i1 false)
define void @shortened(ptr %p, i64 %x) {
  call void @llvm.memset.p0.i64(ptr align 8 %p, i8 0, i64 32, i1 false)
  store i64 %x, ptr %p
  ret void
}

declare void @use(...)
declare void @fill(ptr captures(none) initializes((0, 2)))
declare void @free(ptr)
declare ptr @malloc(i64)
