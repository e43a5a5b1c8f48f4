; Variables are defined before those that point to them, and all are in the kernel's interface.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: OpEntryPoint Kernel {{%[0-9]+}} "first" {{%[0-9]+ %[0-9]+$}}
; CHECK: OpSpecConstantComposite
@views = addrspace(1) global [2 x ptr addrspace(1)] [ptr addrspace(1) @data, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @data, i64 2)]
@data = addrspace(1) global [2 x i16] [i16 1, i16 -1]
@unused = addrspace(1) global i64 ptrtoint (ptr addrspace(1) @data to i64)

define spir_kernel void @first() {
  %view = load ptr addrspace(1), ptr addrspace(1) @views
  store i16 0, ptr addrspace(1) %view
  ret void
}
