; The flags of the Khronos translator, and its name for the output.
; RUN: cp %s %t.ll && llvm-spirv %t.ll --spirv-max-version=1.1 --spirv-ext=+all --spirv-lower-const-expr && test -s %t.spv
; RUN: llvm-spirv %s --spirv-tools-dis -o - | FileCheck %s
; RUN: llvm-spirv %s --spirv-tools-dis --spirv-fp-contract=fast --spirv-mem2reg -o - \
; RUN:   | FileCheck %s --check-prefix=FAST --implicit-check-not=ContractionOff --implicit-check-not=OpVariable
; RUN: not llvm-spirv -r %t.spv

target triple = "spir64"

; CHECK: ContractionOff
; CHECK: OpVariable
; FAST: OpEntryPoint
define spir_kernel void @kernel(i32 %n) {
  %slot = alloca i32
  store i32 %n, ptr %slot
  ret void
}
