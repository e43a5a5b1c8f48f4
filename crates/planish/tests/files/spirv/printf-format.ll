; A format outside the constant address space needs an extension.
; RUN: llc -O2 -mtriple=spirv64 --spirv-ext=all %s -o - | FileCheck %s
; RUN: llc -O2 -mtriple=spirv64 --spirv-ext=all -filetype=obj %s -o - | spirv-val
; RUN: not llc -mtriple=spirv64 %s -o - 2>&1 | FileCheck %s --check-prefix=REFUSED

@format = private addrspace(1) constant [4 x i8] c"hi\0A\00"

declare i32 @printf(ptr addrspace(1), ...)

; CHECK: OpExtension "SPV_EXT_relaxed_printf_string_address_space"
; CHECK: OpExtInst {{.*}} printf
; REFUSED: the call of @printf: it needs --spirv-ext=+SPV_EXT_relaxed_printf_string_address_space
define spir_kernel void @greet() {
  call i32 (ptr addrspace(1), ...) @printf(ptr addrspace(1) @format)
  ret void
}
