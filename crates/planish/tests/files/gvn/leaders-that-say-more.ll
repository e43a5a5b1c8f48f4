; RUN: opt -passes=gvn -S %s | FileCheck %s

target datalayout = "e-p1:16:16"

declare void @use(...)
declare { i8, i1 } @llvm.uadd.with.overflow.i8(i8, i8)

; An inexact quotient of 3 does not show that the exact one is 3.
; CHECK-LABEL: @inexact_leader(
; CHECK: %rough = fdiv float %x, %y
; CHECK: ret float 3.0
define float @inexact_leader(float %x, float %y) {
  %rough = fdiv arcp afn float %x, %y
  %is_three = fcmp oeq float %rough, 3.0
  br i1 %is_three, label %three, label %other
three:
  %exact = fdiv float %x, %y
  ret float %exact
other:
  ret float 0.0
}

; The first offset wraps to 4, which makes that address poison.
; CHECK-LABEL: @wrapped_offset(
; CHECK: ret ptr addrspace(1) %near
define ptr addrspace(1) @wrapped_offset(ptr addrspace(1) %p) {
  %far = getelementptr inbounds i32, ptr addrspace(1) %p, i16 16385
  call void (...) @use(ptr addrspace(1) %far)
  %near = getelementptr inbounds i8, ptr addrspace(1) %p, i16 4
  ret ptr addrspace(1) %near
}

; CHECK-LABEL: @checked_sum_with_a_range(
; CHECK: ret i8 %plain
define i8 @checked_sum_with_a_range(i8 %x, i8 %y) {
  %both = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 range(i8 0, 10) %x, i8 %y)
  %checked = extractvalue { i8, i1 } %both, 0
  call void (...) @use(i8 %checked)
  %plain = add i8 %x, %y
  ret i8 %plain
}

; The load that stays must be checked, since the other one was.
; CHECK-LABEL: @unchecked_leader(
; CHECK-NEXT: %first = load i32, ptr %p, align 4{{$}}
; CHECK-NEXT: %sum = add i32 %first, %first
define i32 @unchecked_leader(ptr %p) {
  %first = load i32, ptr %p, !nosanitize !{}
  %second = load i32, ptr %p
  %sum = add i32 %first, %second
  ret i32 %sum
}
