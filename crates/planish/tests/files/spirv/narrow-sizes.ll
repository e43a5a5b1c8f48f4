; The sizes that builtins take get the width of the target, whatever the module was made for.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val

declare <4 x float> @_Z6vload4jPU3AS1Kf(i32, ptr addrspace(1))
declare target("spirv.Event") @_Z21async_work_group_copyPU3AS3fPU3AS1Kfj9ocl_event(
    ptr addrspace(3), ptr addrspace(1), i32, target("spirv.Event"))

; CHECK: [[OFFSET:%[0-9]+]] = OpUConvert
; CHECK: vloadn [[OFFSET]]
; CHECK: [[COUNT:%[0-9]+]] = OpUConvert
; CHECK: OpGroupAsyncCopy {{.*}} [[COUNT]]
define void @copy(ptr addrspace(3) %to, ptr addrspace(1) %from, i32 %n) {
  call <4 x float> @_Z6vload4jPU3AS1Kf(i32 %n, ptr addrspace(1) %from)
  call target("spirv.Event") @_Z21async_work_group_copyPU3AS3fPU3AS1Kfj9ocl_event(
      ptr addrspace(3) %to, ptr addrspace(1) %from, i32 %n, target("spirv.Event") zeroinitializer)
  ret void
}
