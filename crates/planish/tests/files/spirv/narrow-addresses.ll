; An address as an integer of no machine width is computed where it is used.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val

@object = addrspace(1) global i32 0

; CHECK: OpConvertPtrToU
; CHECK: OpBitwiseXor
define i4 @low_bits(i4 %n, ptr %p) {
  %mixed = xor i4 %n, ptrtoint (ptr addrspace(1) @object to i4)
  store <2 x i1> <i1 ptrtoint (ptr addrspace(1) @object to i1), i1 false>, ptr %p
  ret i4 %mixed
}
