; A callee that learns the address of a temporary is given no parameter that promises to hide its own.
; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

declare void @make(ptr captures(address)) nounwind willreturn

; CHECK-LABEL: @hidden(
; CHECK: call void @make(ptr %temporary)
define void @hidden(ptr noalias captures(none) %result) {
  %temporary = alloca [32 x i8]
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @open(
; CHECK-NEXT: call void @make(ptr %result)
define void @open(ptr noalias captures(address) %result) {
  %temporary = alloca [32 x i8]
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  ret void
}
