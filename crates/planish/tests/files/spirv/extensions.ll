; An extension is used only if it is allowed, and declared only if it is used.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s --check-prefix=CORE --implicit-check-not=OpExtension
; RUN: llc -O0 -mtriple=spirv64 --spirv-ext=all,-SPV_KHR_linkonce_odr %s -o - | FileCheck %s --implicit-check-not=OpExtension
; RUN: llc -O0 -mtriple=spirv64 --spirv-ext=all -filetype=obj %s -o - | spirv-val
; RUN: not llc -mtriple=spirv64 --spirv-ext=+atomics %s 2>&1 | FileCheck %s --check-prefix=WRONG

; CORE: OpAtomicCompareExchange
; CHECK: OpExtension "SPV_EXT_shader_atomic_float_add"
; CHECK: OpAtomicFAddEXT
; WRONG: '+atomics' is no SPIR-V extension
define linkonce_odr float @accumulate(ptr addrspace(1) %p, float %x) {
  %old = atomicrmw fadd ptr addrspace(1) %p, float %x monotonic
  ret float %old
}
