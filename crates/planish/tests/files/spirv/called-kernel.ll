; An entry point cannot be called, so calls go to a copy.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: OpEntryPoint Kernel {{%[0-9]+}} "inner"
; CHECK: OpExecutionMode {{%[0-9]+}} LocalSize 8 4 1
; CHECK: OpName [[COPY:%[0-9]+]] "inner.callable"
; CHECK: OpFunctionCall {{%[0-9]+}} [[COPY]]
define spir_kernel void @inner() !reqd_work_group_size !0 {
  ret void
}

define spir_kernel void @outer() {
  call spir_func void @inner()
  ret void
}

!0 = !{i32 8, i32 4, i32 1}
