; Addresses, nearby accesses, allocations and calls of the C library.
; RUN: opt -passes=instcombine -S %s -o %t
; RUN: FileCheck %s < %t
; RUN: opt -passes=instcombine -S < %t | tail -n +2 | diff - <(tail -n +2 %t)

target datalayout = "e-i64:64-n8:16:32:64"

; CHECK-LABEL: @offsets_join(
; CHECK-NEXT: %r = getelementptr inbounds nuw i8, ptr %p, i64 16
define ptr @offsets_join(ptr %p) {
  %a = getelementptr inbounds { i32, i32 }, ptr %p, i64 1, i32 1
  %r = getelementptr inbounds i16, ptr %a, i64 2
  ret ptr %r
}

; CHECK-LABEL: @constant_leaves_the_index(
; CHECK-NEXT: sext i32 %i to i64
; CHECK-NEXT: getelementptr i64, ptr %p
; CHECK-NEXT: %r = getelementptr i8, ptr {{.*}}, i64 -4
define ptr @constant_leaves_the_index(ptr %p, i32 %i) {
  %last = add nsw i32 %i, -1
  %wide = sext i32 %last to i64
  %a = getelementptr inbounds i64, ptr %p, i64 %wide
  %r = getelementptr inbounds i8, ptr %a, i64 4
  ret ptr %r
}

; CHECK-LABEL: @index_may_wrap(
; CHECK-NEXT: %last = add i32 %i, -1
define ptr @index_may_wrap(ptr %p, i32 %i) {
  %last = add i32 %i, -1
  %wide = sext i32 %last to i64
  %a = getelementptr inbounds i64, ptr %p, i64 %wide
  %r = getelementptr inbounds i8, ptr %a, i64 4
  ret ptr %r
}

; CHECK-LABEL: @forwarded(
; CHECK: ret i32 %x
define i32 @forwarded(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @clobbered(
; CHECK: ret i32 %r
define i32 @clobbered(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  store i32 0, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @sinks_once_the_assumption_goes(
; CHECK: then:
; CHECK-NEXT: %r = load
define ptr @sinks_once_the_assumption_goes(ptr %p, ptr %q, i1 %c) {
  %r = load ptr, ptr %p
  %other = load ptr, ptr %q, !nonnull !{}
  %set = icmp ne ptr %other, null
  call void @llvm.assume(i1 %set)
  br i1 %c, label %then, label %else
then:
  ret ptr %r
else:
  ret ptr null
}

; CHECK-LABEL: @undef_may_cover_poison(
; CHECK-NEXT: store i32 undef
define void @undef_may_cover_poison(ptr %p) {
  store i32 undef, ptr %p
  ret void
}

; CHECK-LABEL: @never_read(
; CHECK-NEXT: ret i1 false
define i1 @never_read() {
  %p = call ptr @malloc(i64 8)
  store i64 1, ptr %p
  %r = icmp eq ptr %p, null
  call void @free(ptr %p)
  ret i1 %r
}

; CHECK-LABEL: @filled_with_undef(
; CHECK-NEXT: ret i8 undef
define i8 @filled_with_undef(i64 %i) {
  %slot = alloca [32 x i8]
  call void @llvm.memset.p0.i64(ptr %slot, i8 undef, i64 32, i1 false)
  %p = getelementptr i8, ptr %slot, i64 %i
  %r = load i8, ptr %p
  ret i8 %r
}

; CHECK-LABEL: @copy_of_nothing_may_cover_poison(
; CHECK-NEXT: call void @llvm.memset.p0.i64(ptr %p, i8 undef, i64 32
define void @copy_of_nothing_may_cover_poison(ptr %p) {
  %slot = alloca [32 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %slot, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @small_fill(
; CHECK-NEXT: store i32 16843009, ptr %p, align 4
define void @small_fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr align 4 %p, i8 1, i64 4, i1 false)
  ret void
}

; CHECK-LABEL: @length_of_a_literal(
; CHECK-NEXT: ret i64 5
define i64 @length_of_a_literal() {
  %r = call i64 @strlen(ptr @text)
  ret i64 %r
}

; CHECK-LABEL: @pointer_is_not_read(
; CHECK: %r = call i64 @strnlen
define i64 @pointer_is_not_read(i1 %c, i64 %limit) {
  %p = select i1 %c, ptr @text, ptr getelementptr (i8, ptr @text, i64 2)
  %r = call i64 @strnlen(ptr %p, i64 %limit)
  ret i64 %r
}

@text = constant [6 x i8] c"hello\00"
declare noalias ptr @malloc(i64)
declare void @free(ptr)
declare i64 @strlen(ptr)
declare i64 @strnlen(ptr, i64)
