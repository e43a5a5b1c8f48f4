; A fill with a pattern is a loop of stores, aligned no more than the pattern is long.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val

; CHECK: OpPhi
; CHECK: OpStore {{.*}} Aligned 4
; CHECK: OpBranchConditional
define void @fill(ptr addrspace(1) %p, float %x, i32 %count) {
  call void @llvm.experimental.memset.pattern(ptr addrspace(1) align 16 %p, float %x, i32 %count, i1 false)
  ret void
}
