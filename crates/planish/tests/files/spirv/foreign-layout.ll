; Memory whose layout is not OpenCL's is bytes; a struct that agrees with OpenCL stays one.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

target datalayout = "e-i64:32"
; CHECK: OpDecorate {{%[0-9]+}} CPacked
@flags = addrspace(1) global { i1, i24, [0 x i32], ptr addrspace(1) } { i1 true, i24 -2, [0 x i32] poison, ptr addrspace(1) null }

; CHECK: OpPtrAccessChain {{%[0-9]+ %[0-9]+ %[0-9]+$}}
; CHECK: OpPtrAccessChain {{%[0-9]+ %[0-9]+ %[0-9]+ %[0-9]+$}}
define void @clear(ptr %packed, ptr %natural) {
  %a = getelementptr { i32, i64 }, ptr %packed, i32 0, i32 1
  store i64 0, ptr %a
  %b = getelementptr { i32, i32 }, ptr %natural, i32 0, i32 1
  store i32 0, ptr %b
  ret void
}
