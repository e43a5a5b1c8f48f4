; SYCL reads builtin variables through generic pointers, but they are inputs.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

@__spirv_BuiltInGlobalSize = external addrspace(1) constant <3 x i64>

; CHECK: OpDecorate [[SIZE:%[0-9]+]] BuiltIn GlobalSize
; CHECK: [[ALL:%[0-9]+]] = OpLoad {{%[0-9]+}} [[SIZE]]
; CHECK-NEXT: OpCompositeExtract {{%[0-9]+}} [[ALL]] 2
define i64 @depth() {
  %generic = addrspacecast ptr addrspace(1) @__spirv_BuiltInGlobalSize to ptr addrspace(4)
  %third = getelementptr i8, ptr addrspace(4) %generic, i64 16
  %depth = load i64, ptr addrspace(4) %third
  ret i64 %depth
}
