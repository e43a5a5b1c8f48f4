; The mangled name says whether the argument of a conversion is signed.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

declare <4 x i32> @_Z13convert_uint4Dv4_h(<4 x i8>)
declare <4 x i32> @_Z13convert_uint4Dv4_c(<4 x i8>)
declare i8 @_Z16convert_char_sati(i32)

; CHECK: OpUConvert
; CHECK-NEXT: OpSConvert
; CHECK-NEXT: s_max
; CHECK-NEXT: s_min
define void @convert(<4 x i8> %v, i32 %n) {
  call <4 x i32> @_Z13convert_uint4Dv4_h(<4 x i8> %v)
  call <4 x i32> @_Z13convert_uint4Dv4_c(<4 x i8> %v)
  call i8 @_Z16convert_char_sati(i32 %n)
  ret void
}
