; The triple chooses the version and the width of pointers. Old versions lack some forms.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s
; RUN: llc -O0 -mtriple=spirv32v1.0 %s -o - | FileCheck %s --check-prefix=OLD --implicit-check-not=NoSignedWrap
; RUN: llc -O0 -mtriple=spirv32v1.0 -filetype=obj %s -o - | spirv-val --target-env spv1.0
; RUN: llc -O0 -mtriple=spirv64v1.6 -filetype=obj %s -o - | spirv-val
; RUN: llvm-spirv -mtriple=spir --spirv-max-version=1.0 --spirv-tools-dis %s -o - | FileCheck %s --check-prefix=OLD
; RUN: not llvm-spirv -mtriple=x86_64 %s 2>&1 | FileCheck %s --check-prefix=OTHER
; RUN: not llc -mtriple=spirv-unknown-vulkan %s 2>&1 | FileCheck %s --check-prefix=VULKAN

; CHECK: Version: 1.4
; CHECK: Physical64
; CHECK: NoSignedWrap
; OLD: Version: 1.0
; OLD: Physical32
; OTHER: only SPIR-V is compiled
; VULKAN: is no OpenCL target
define [2 x i32] @choose(i1 %c, [2 x i32] %a, i32 %n) {
entry:
  %sum = add nsw i32 %n, 1
  %b = insertvalue [2 x i32] %a, i32 %sum, 1
  %chosen = select i1 %c, [2 x i32] %a, [2 x i32] %b
  br i1 %c, label %done, label %done
done:
  ret [2 x i32] %chosen
}
