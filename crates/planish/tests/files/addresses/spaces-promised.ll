; RUN: opt -passes=infer-address-spaces -S %s | FileCheck %s
; RUN: opt -mtriple=x86_64 -passes=infer-address-spaces -S %s | FileCheck %s --check-prefix=CPU
; RUN: opt -mtriple=x86_64 -passes='infer-address-spaces<flat=0>' -S %s | FileCheck %s --check-prefix=FLAT

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @kernel(
; CHECK: load i32, ptr addrspace(1)
; CHECK: call void @llvm.lifetime.start.p0(ptr %slot)
; CHECK: store i32 %v, ptr addrspace(5)
; CHECK: call void @use(ptr %slot, ptr %p)
define ptx_kernel void @kernel(ptr %p) {
  %slot = alloca i32
  %v = load i32, ptr %p
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 %v, ptr %slot
  call void @use(ptr %slot, ptr %p)
  ret void
}

; CHECK-LABEL: @never_cast(
; CHECK: store ptr null, ptr %error
define void @never_cast() {
  %error = alloca swifterror ptr
  store ptr null, ptr %error
  ret void
}

; CHECK-LABEL: @assumed(
; CHECK: store i32 1, ptr addrspace(3)
; CHECK: store i32 2, ptr %p
define void @assumed(ptr %p, i1 %c) {
  br i1 %c, label %then, label %join
then:
  %shared = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
  call void @llvm.assume(i1 %shared)
  store i32 1, ptr %p
  br label %join
join:
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @asked(
; CHECK: store volatile i1 true, ptr addrspace(3) %tile
; CHECK: store volatile i1 false, ptr addrspace(3) %tile
; CHECK: store volatile i1 %unless_null, ptr addrspace(3) %tile
; CPU-NOT: store {{.*}} addrspace
; FLAT: store i1 false, ptr addrspace(3) %tile
define void @asked(ptr addrspace(3) %tile, i1 %c) {
  %p = addrspacecast ptr addrspace(3) %tile to ptr
  %shared = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
  store volatile i1 %shared, ptr %p
  %global = call i1 @llvm.nvvm.isspacep.global(ptr %p)
  store volatile i1 %global, ptr %p
  %q = select i1 %c, ptr %p, ptr null
  %unless_null = call i1 @llvm.nvvm.isspacep.shared(ptr %q)
  store volatile i1 %unless_null, ptr %p
  store i1 false, ptr %p
  ret void
}

declare void @use(ptr, ptr)
declare i1 @llvm.nvvm.isspacep.shared(ptr)
declare i1 @llvm.nvvm.isspacep.global(ptr)
