; RUN: opt -passes=infer-address-spaces -S %s | FileCheck %s
; On AMDGPU the null of shared memory is all ones. A cast makes it the flat null, which is in no space.
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [16 x i32] poison

; CHECK-LABEL: @may_be_null(
; CHECK: call i1 @llvm.amdgcn.is.shared
define i1 @may_be_null(ptr addrspace(3) %p) {
  %flat = addrspacecast ptr addrspace(3) %p to ptr
  %shared = call i1 @llvm.amdgcn.is.shared(ptr %flat)
  ret i1 %shared
}

; CHECK-LABEL: @in_a_variable(
; CHECK: ret i1 true
define i1 @in_a_variable(i32 %i) {
  %p = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 %i
  %flat = addrspacecast ptr addrspace(3) %p to ptr
  %shared = call i1 @llvm.amdgcn.is.shared(ptr %flat)
  ret i1 %shared
}

; A mask leaves the flat null alone, and would change the other.
; CHECK-LABEL: @masked(
; CHECK: icmp eq ptr %aligned, null
define i1 @masked(ptr addrspace(3) %p) {
  %flat = addrspacecast ptr addrspace(3) %p to ptr
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %flat, i64 -16)
  %is_null = icmp eq ptr %aligned, null
  ret i1 %is_null
}

; Without `inbounds`, a step may leave the window that shared memory has among the flat addresses.
; CHECK-LABEL: @anywhere(
; CHECK: call i1 @llvm.amdgcn.is.shared
define i1 @anywhere(i64 %i) {
  %flat = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %i
  %shared = call i1 @llvm.amdgcn.is.shared(ptr %flat)
  ret i1 %shared
}
