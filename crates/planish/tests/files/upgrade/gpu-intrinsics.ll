; RUN: opt -S %s | FileCheck %s

; CHECK: define ptx_kernel void @kernel(ptr %p) [[BOUNDS:#[0-9]+]]
; CHECK-NEXT: %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
; CHECK-NEXT: %most = call i32 @llvm.umax.i32(i32 %id, i32 3)
; CHECK-NEXT: call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
; CHECK-NEXT: [[SET:%.*]] = icmp ne i32 %most, 0
; CHECK-NEXT: [[ANY:%.*]] = call i1 @llvm.nvvm.barrier.cta.red.or.aligned.all(i32 0, i1 [[SET]])
; CHECK-NEXT: [[WORD:%.*]] = zext i1 [[ANY]] to i32
; CHECK-NEXT: atomicrmw uinc_wrap ptr %p, i32 [[WORD]] seq_cst, align 4
; CHECK-NEXT: [[GLOBAL:%.*]] = addrspacecast ptr %p to ptr addrspace(1)
; CHECK-NEXT: load float, ptr addrspace(1) [[GLOBAL]], align 8, !invariant.load
define void @kernel(ptr %p) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %most = call i32 @llvm.nvvm.max.ui(i32 %id, i32 3)
  call void @llvm.nvvm.barrier0()
  %any = call i32 @llvm.nvvm.barrier0.or(i32 %most)
  %old = call i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr %p, i32 %any)
  %cached = call float @llvm.nvvm.ldg.global.f.f32.p0(ptr %p, i32 8)
  ret void
}

; CHECK-LABEL: define void @amd(
; CHECK-NEXT: atomicrmw udec_wrap ptr addrspace(1) %global, i32 7 syncscope("agent") monotonic, align 4, !amdgpu.no.fine.grained.memory
; CHECK-NEXT: atomicrmw volatile fadd ptr addrspace(3) %shared, float 1.000000e+00 syncscope("agent") seq_cst, align 4{{$}}
; CHECK-NEXT: call float @llvm.ldexp.f32.i32(float 2.000000e+00, i32 %n)
define void @amd(ptr addrspace(1) %global, ptr addrspace(3) %shared, i32 %n) {
  %a = call i32 @llvm.amdgcn.atomic.dec.i32.p1(ptr addrspace(1) %global, i32 7, i32 2, i32 0, i1 false)
  %b = call float @llvm.amdgcn.ds.fadd.f32(ptr addrspace(3) %shared, float 1.0, i32 0, i32 0, i1 true)
  %c = call float @llvm.amdgcn.ldexp.f32(float 2.0, i32 %n)
  ret void
}

; CHECK-DAG: declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
; CHECK-DAG: declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32) [[BARRIER:#[0-9]+]]
; CHECK: attributes [[BOUNDS]] = { "nvvm.maxntid"="1,8" }
; CHECK: attributes [[BARRIER]] = { convergent
; CHECK: = !{ptr @amd, !"other", i32 1}
!nvvm.annotations = !{!0, !1}
!0 = !{ptr @kernel, !"kernel", i32 1, !"maxntidy", i32 8}
!1 = !{ptr @amd, !"other", i32 1}
