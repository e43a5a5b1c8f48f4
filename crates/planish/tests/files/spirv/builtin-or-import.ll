; A function with a builtin's name but other parameters is imported.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

declare i32 @_Z3maxjj(i32, i32)
declare i32 @_Z3maxj(i32)

; CHECK: LinkageAttributes "_Z3maxj" Import
; CHECK: u_max
; CHECK-NEXT: OpFunctionCall
define void @both(i32 %n) {
  call i32 @_Z3maxjj(i32 %n, i32 1)
  call i32 @_Z3maxj(i32 %n)
  ret void
}
