; The cast for a phi goes into the predecessor, which is named once however many edges it has.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: [[CAST:%[0-9]+]] = OpBitcast
; CHECK-NEXT: OpSwitch
; CHECK: OpPhi {{%[0-9]+}} [[CAST]] {{%[0-9]+ %[0-9]+ %[0-9]+$}}
define spir_kernel void @choose(i64 %n) {
entry:
  %int = alloca i32
  %float = alloca float
  switch i64 %n, label %other [i64 1, label %join
                               i64 4294967296, label %join]
join:
  %p = phi ptr [%int, %entry], [%int, %entry], [%float, %other], [null, %dead]
  store float 1.0, ptr %p
  ret void
dead:
  br label %join
other:
  br label %join
}
