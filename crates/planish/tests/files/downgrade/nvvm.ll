; RUN: opt -S --llvm-version=7 %s | FileCheck %s
; RUN: opt -S --llvm-version=21 %s | FileCheck %s --check-prefix=NEW --implicit-check-not=nvvm.annotations

target triple = "nvptx64-nvidia-cuda"

; CHECK: define void @kernel(float* %p,
; NEW: define ptx_kernel void @kernel
define ptx_kernel void @kernel(ptr %p, ptr addrspace(3) %n, float %x) "nvvm.maxntid"="256" {
; CHECK: call void @llvm.nvvm.barrier0()
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
; CHECK-NEXT: %size = call float @llvm.nvvm.fabs.f(float %x)
  %size = call float @llvm.fabs.f32(float %x)
; CHECK-NEXT: %old = call float @llvm.nvvm.atomic.load.add.f32.p0f32(float* %p, float %size)
; NEW: atomicrmw fadd
  %old = atomicrmw fadd ptr %p, float %size seq_cst
; CHECK-NEXT: %count = call i32 @llvm.nvvm.atomic.load.inc.32.p3i32(i32 addrspace(3)* %{{.*}}, i32 7)
  %count = atomicrmw uinc_wrap ptr addrspace(3) %n, i32 7 seq_cst
; CHECK: and i32 %{{.*}}, 2147483647
; CHECK: and i32 %{{.*}}, -2147483648
  %signed = call float @llvm.copysign.f32(float %old, float %x)
  store float %signed, ptr %p
  ret void
}

; CHECK: !nvvmir.version =
; CHECK: @kernel, !"kernel", i32 1}
; CHECK: @kernel, !"maxntidx", i32 256}
