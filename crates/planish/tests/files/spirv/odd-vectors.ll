; Vectors of five lanes, of one and of pointers become arrays.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s --implicit-check-not=OpTypeVector
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: OpTypeArray
; CHECK: OpFAdd
; CHECK: ilogb
define <5 x float> @twice(<5 x float> %v, <2 x ptr> %p, <1 x i64> %n) {
  %sum = fadd <5 x float> %v, %v
  %next = getelementptr i64, <2 x ptr> %p, i32 1
  %first = extractelement <2 x ptr> %next, i32 0
  store <1 x i64> %n, ptr %first
  %parts = call { <5 x float>, <5 x i32> } @llvm.frexp(<5 x float> %sum)
  %fraction = extractvalue { <5 x float>, <5 x i32> } %parts, 0
  ret <5 x float> %fraction
}
