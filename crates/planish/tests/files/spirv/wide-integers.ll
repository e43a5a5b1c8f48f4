; An i128 is two limbs, in signatures and in structs too. Their products use mul_hi.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s --implicit-check-not=Extended
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: u_mul_hi
define { i128, i1 } @square(i128 %n) {
  %result = call { i128, i1 } @llvm.smul.with.overflow.i128(i128 %n, i128 %n)
  ret { i128, i1 } %result
}

define double @ratio(i128 %a, i128 %b) {
  %pair = call { i128, i1 } @square(i128 %a)
  %square = extractvalue { i128, i1 } %pair, 0
  %quotient = sdiv i128 %square, %b
  %result = sitofp i128 %quotient to double
  ret double %result
}
