; Only pointing to halves does not need a device that computes with them.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

declare float @_Z10vload_halfmPU3AS1KDh(i64, ptr addrspace(1))

; CHECK-NOT: {{OpCapability Float16$}}
; CHECK: OpCapability Float16Buffer
; CHECK-NOT: {{OpCapability Float16$}}
define float @first(ptr addrspace(1) %p) {
  %value = call float @_Z10vload_halfmPU3AS1KDh(i64 0, ptr addrspace(1) %p)
  ret float %value
}
