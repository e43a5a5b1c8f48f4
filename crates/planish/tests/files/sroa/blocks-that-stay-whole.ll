; RUN: opt -passes=sroa -S %s | FileCheck %s

; A store through a select needs a branch, which would take these calls out of their blocks.

declare void @use(ptr)

; CHECK-LABEL: @entry_token(
; CHECK-NOT: br
; CHECK: @llvm.experimental.convergence.entry()
define i32 @entry_token(i1 %c, ptr %other) convergent {
  %slot = alloca i32
  %p = select i1 %c, ptr %slot, ptr %other
  store i32 1, ptr %p
  %token = call token @llvm.experimental.convergence.entry()
  %r = load i32, ptr %slot
  ret i32 %r
}

; CHECK-LABEL: @escaped_frame(
; CHECK-NOT: br
; CHECK: @llvm.localescape(
define i32 @escaped_frame(i1 %c, ptr %other) {
  %slot = alloca i32
  %shared = alloca i32
  %p = select i1 %c, ptr %slot, ptr %other
  store i32 1, ptr %p
  call void (...) @llvm.localescape(ptr %shared)
  %r = load i32, ptr %slot
  ret i32 %r
}

; CHECK-LABEL: @after_the_token(
; CHECK-NOT: alloca
; CHECK: br i1 %c
define i32 @after_the_token(i1 %c, ptr %other) convergent {
  %slot = alloca i32
  %token = call token @llvm.experimental.convergence.entry()
  %p = select i1 %c, ptr %slot, ptr %other
  store i32 1, ptr %p
  %r = load i32, ptr %slot
  ret i32 %r
}
