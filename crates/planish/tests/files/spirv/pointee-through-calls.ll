; A pointer gets its type from a use in another function, and needs no cast.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: [[FLOAT:%[0-9]+]] = OpTypeFloat 32
; CHECK: [[POINTER:%[0-9]+]] = OpTypePointer CrossWorkgroup [[FLOAT]]
; CHECK: OpFunctionParameter [[POINTER]]
; CHECK-NOT: OpBitcast
define internal ptr addrspace(1) @same(ptr addrspace(1) %p) {
  ret ptr addrspace(1) %p
}

define spir_kernel void @clear(ptr addrspace(1) %p) {
  %q = call ptr addrspace(1) @same(ptr addrspace(1) %p)
  store float 0.0, ptr addrspace(1) %q
  ret void
}
