; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

; CHECK-LABEL: @made_in_place(
; CHECK: call void @make(ptr %result)
; CHECK-NEXT: ret void
define void @made_in_place(ptr noalias sret([4 x i64]) align 8 dead_on_unwind %result) {
  %temporary = alloca [4 x i64], align 8
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  ret void
}

; If @make unwinds, the caller must find %result as it was.
; CHECK-LABEL: @seen_on_unwind(
; CHECK: call void @make(ptr %temporary)
define void @seen_on_unwind(ptr noalias sret([4 x i64]) align 8 %result) {
  %temporary = alloca [4 x i64], align 8
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @moved(
; CHECK-NEXT: %old = alloca
; CHECK-NOT: %new
; CHECK: ret void
define void @moved() {
  %old = alloca [4 x i64], align 8
  %new = alloca [4 x i64], align 8
  store i64 1, ptr %old
  call void @make(ptr %old)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  call void @make(ptr %new)
  ret void
}

; CHECK-LABEL: @both_are_used_afterwards(
; CHECK: @llvm.memcpy
define void @both_are_used_afterwards() {
  %old = alloca [4 x i64], align 8
  %new = alloca [4 x i64], align 8
  call void @make(ptr %old)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  call void @make(ptr %new)
  call void @make(ptr %old)
  ret void
}

; CHECK-LABEL: @source_lives_on_to_the_next_trip(
; CHECK: @llvm.memcpy
define void @source_lives_on_to_the_next_trip() {
  %old = alloca [4 x i64], align 8
  %new = alloca [4 x i64], align 8
  br label %loop
loop:
  call void @make(ptr %old)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  call void @make(ptr %new)
  br label %loop
}

declare void @make(ptr captures(none))
