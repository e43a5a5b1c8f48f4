; An alloca that holds only a copy of constant memory gives way to the source.
; RUN: opt -passes=instcombine -S %s -o %t
; RUN: FileCheck %s < %t
; RUN: opt -passes=instcombine -S < %t | tail -n +2 | diff - <(tail -n +2 %t)

target datalayout = "e-p:64:64-p1:64:64-p4:64:64-p5:32:32-i64:64-n32:64-A5"
target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: @constant_space(
; CHECK-NOT: alloca
; CHECK: %r = load i32, ptr addrspace(4)
define i32 @constant_space(ptr addrspace(4) align 4 dereferenceable(32) %from, i32 %i) {
  %slot = alloca [8 x i32], align 4, addrspace(5)
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 4 %slot, ptr addrspace(4) align 4 %from, i64 32, i1 false)
  %p = getelementptr inbounds i32, ptr addrspace(5) %slot, i32 %i
  %r = load i32, ptr addrspace(5) %p
  ret i32 %r
}

; CHECK-LABEL: @written_again(
; CHECK-NEXT: alloca
define i32 @written_again(ptr addrspace(4) align 4 dereferenceable(32) %from, i32 %i) {
  %slot = alloca [8 x i32], align 4, addrspace(5)
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) align 4 %slot, ptr addrspace(4) align 4 %from, i64 32, i1 false)
  store i32 0, ptr addrspace(5) %slot
  %p = getelementptr inbounds i32, ptr addrspace(5) %slot, i32 %i
  %r = load i32, ptr addrspace(5) %p
  ret i32 %r
}

; CHECK-LABEL: @writable_space(
; CHECK-NEXT: alloca
define i32 @writable_space(ptr addrspace(1) align 4 dereferenceable(32) %from, i32 %i) {
  %slot = alloca [8 x i32], align 4, addrspace(5)
  call void @llvm.memcpy.p5.p1.i64(ptr addrspace(5) align 4 %slot, ptr addrspace(1) align 4 %from, i64 32, i1 false)
  %p = getelementptr inbounds i32, ptr addrspace(5) %slot, i32 %i
  %r = load i32, ptr addrspace(5) %p
  ret i32 %r
}

; CHECK-LABEL: @untouched_argument(
; CHECK-NOT: alloca
; CHECK: %r = load i32, ptr addrspace(1)
define i32 @untouched_argument(ptr addrspace(1) noalias readonly align 4 dereferenceable(32) %from, i32 %i, i1 %c) {
  %slot = alloca [8 x i32], align 4, addrspace(5)
  br i1 %c, label %copy, label %exit
copy:
  call void @llvm.memcpy.p5.p1.i64(ptr addrspace(5) align 4 %slot, ptr addrspace(1) align 4 %from, i64 32, i1 false)
  %p = getelementptr inbounds i32, ptr addrspace(5) %slot, i32 %i
  %r = load i32, ptr addrspace(5) %p
  ret i32 %r
exit:
  ret i32 0
}

; CHECK-LABEL: @argument_that_is_not_always_copied(
; CHECK-NEXT: alloca
define i32 @argument_that_is_not_always_copied(ptr addrspace(1) noalias readonly align 4 dereferenceable(32) %from, i32 %i, i1 %c) {
  %slot = alloca [8 x i32], align 4, addrspace(5)
  br i1 %c, label %copy, label %exit
copy:
  call void @llvm.memcpy.p5.p1.i64(ptr addrspace(5) align 4 %slot, ptr addrspace(1) align 4 %from, i64 32, i1 false)
  br label %exit
exit:
  %p = getelementptr inbounds i32, ptr addrspace(5) %slot, i32 %i
  %r = load i32, ptr addrspace(5) %p
  ret i32 %r
}
