; A driver has no other copy of an available_externally body, so it stays through optimisation.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s --implicit-check-not=Import
; RUN: llc -O2 -mtriple=spirv64 %s -o - | FileCheck %s --implicit-check-not=Import

; CHECK: OpIMul
define available_externally i32 @square(i32 %n) noinline {
  %product = mul i32 %n, %n
  ret i32 %product
}

define i32 @caller(i32 %n) {
  %result = call i32 @square(i32 %n)
  ret i32 %result
}
