; The path to a trap stays reachable, so that the driver keeps the check.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: OpBranchConditional
; CHECK-NOT: OpUnreachable
define i32 @checked(i1 %ok) {
  br i1 %ok, label %good, label %bad
good:
  ret i32 1
bad:
  call void @llvm.trap()
  unreachable
}
