; A temporary is a new object: it holds no poison, and nobody knows its address.
; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

declare void @make(ptr captures(none)) nounwind willreturn memory(argmem: write)
declare void @make_and_note(ptr captures(address)) nounwind willreturn

; The bytes that the callee leaves out must not stay poison.
; CHECK-LABEL: @partly_written(
; CHECK: call void @llvm.memset{{.*}}(ptr %out, i8 undef, i64 32
; CHECK-NEXT: call void @make(ptr %out)
; CHECK-NEXT: ret void
define void @partly_written(ptr noalias %out) {
  %temporary = alloca [32 x i8], align 1
  call void @make(ptr %temporary)
  call void @llvm.memcpy(ptr %out, ptr %temporary, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @wholly_written(
; CHECK-NOT: call
; CHECK: store i64 %a, ptr %out
; CHECK-NOT: call
; CHECK: ret void
define void @wholly_written(ptr noalias %out, i64 %a, i64 %b) {
  %temporary = alloca [16 x i8], align 1
  store i64 %a, ptr %temporary, align 1
  %second = getelementptr i8, ptr %temporary, i64 8
  store i64 %b, ptr %second, align 1
  call void @llvm.memcpy(ptr %out, ptr %temporary, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @address_is_compared(
; CHECK: call void @make_and_note(ptr %temporary)
define void @address_is_compared(ptr noalias %out) {
  %temporary = alloca [32 x i8], align 1
  call void @make_and_note(ptr %temporary)
  call void @llvm.memcpy(ptr %out, ptr %temporary, i64 32, i1 false)
  ret void
}
