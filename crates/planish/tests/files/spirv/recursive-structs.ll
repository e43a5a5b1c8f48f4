; Structs that point to each other, or hold what points to them, use forward pointers.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: OpTypeForwardPointer
; CHECK-NOT: OpBitcast
%link = type { ptr addrspace(1) }
%node = type { i32, %link, [2 x ptr addrspace(1)] }

define spir_kernel void @walk(ptr addrspace(1) %link) {
  %slot = getelementptr %link, ptr addrspace(1) %link, i32 0, i32 0
  %node = load ptr addrspace(1), ptr addrspace(1) %slot
  %children = getelementptr %node, ptr addrspace(1) %node, i32 0, i32 2, i32 1
  store ptr addrspace(1) %node, ptr addrspace(1) %children
  ret void
}
