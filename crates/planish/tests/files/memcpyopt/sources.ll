; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

; CHECK-LABEL: @copy_of_a_copy(
; CHECK: @llvm.memcpy.p0.p0.i64(ptr align 1 %c, ptr align 1 %a, i64 8,
define void @copy_of_a_copy(ptr %a, ptr noalias %b, ptr noalias %c) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @ends_may_overlap(
; CHECK: @llvm.memmove.p0.p0.i64(ptr align 1 %c, ptr align 1 %a, i64 16,
define void @ends_may_overlap(ptr %a, ptr noalias %b, ptr %c) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @source_has_changed(
; CHECK: @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b,
define void @source_has_changed(ptr %a, ptr noalias %b, ptr noalias %c) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  store i8 0, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @copy_of_a_fill(
; CHECK: @llvm.memset.p0.i64(ptr align 1 %b, i8 %x, i64 16,
; CHECK-NEXT: @llvm.memcpy.p0.p0.i64(ptr %c, ptr %a, i64 17,
define void @copy_of_a_fill(ptr noalias %a, ptr %b, ptr %c, i8 %x) {
  call void @llvm.memset.p0.i64(ptr %a, i8 %x, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %a, i64 17, i1 false)
  ret void
}

; CHECK-LABEL: @by_value(
; CHECK: call void @use(ptr byval(i64) align 8 %a)
; CHECK: call void @use(ptr %copy)
define void @by_value(ptr noalias %a) {
  %copy = alloca i64, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %copy, ptr align 8 %a, i64 8, i1 false)
  call void @use(ptr byval(i64) align 8 %copy)
  call void @use(ptr %copy)
  ret void
}

declare void @use(ptr)
