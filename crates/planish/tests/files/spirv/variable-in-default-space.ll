; If address space 0 holds variables of the module, its pointers are generic.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: OpVariable {{%[0-9]+}} CrossWorkgroup
; CHECK: OpSpecConstantOp {{%[0-9]+}} PtrCastToGeneric
; CHECK: OpVariable {{%[0-9]+}} Function
; CHECK-NEXT: OpPtrCastToGeneric
@counter = internal global i32 0

define spir_kernel void @either(i1 %c) {
  %own = alloca i32
  %p = select i1 %c, ptr @counter, ptr %own
  store i32 1, ptr %p
  ret void
}
