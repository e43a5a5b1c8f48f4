; After a trap, each frame of the work-item returns.
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o %t.spv && spirv-val %t.spv
; RUN: spirv-dis %t.spv | FileCheck %s --implicit-check-not=OpUnreachable --implicit-check-not=Sret
; RUN: llc -O2 -mtriple=spirv64v1.0 -filetype=obj %s -o - | spirv-val

; CHECK: OpDecorate %exported LinkageAttributes "exported" Export

; CHECK: %halve = OpFunction
; CHECK: OpBranchConditional
define internal i24 @halve(i24 %n) noinline {
  %odd = trunc i24 %n to i1
  br i1 %odd, label %bad, label %good
bad:
  call void @llvm.ubsantrap(i8 3)
  br label %good
good:
  %half = lshr i24 %n, 1
  ret i24 %half
}

; CHECK: %give_up = OpFunction %bool
; CHECK-NOT: OpStore
; CHECK: OpReturnValue %true
; CHECK-NEXT: OpFunctionEnd
define internal void @give_up(ptr sret(i32) %result) noinline {
  call void @llvm.debugtrap()
  store i32 1, ptr %result
  ret void
}

; CHECK: %exported_trapping = OpFunction
; CHECK: OpFunctionCall {{.*}} %halve
; CHECK: OpBranchConditional
define i24 @exported(i24 %n) noinline {
  %half = call i24 @halve(i24 %n)
  ret i24 %half
}

; CHECK: OpFunction %void
; CHECK: [[BOTH:%[0-9]+]] = OpFunctionCall {{.*}} %exported_trapping
; CHECK: [[TRAPPED:%[0-9]+]] = OpCompositeExtract %bool [[BOTH]] 1
; CHECK-NEXT: OpBranchConditional [[TRAPPED]]
; CHECK: OpFunctionCall %bool %give_up
; CHECK-NEXT: OpReturn
define spir_kernel void @start(ptr addrspace(1) %out, i32 %wide) {
  %slot = alloca i32
  %n = trunc i32 %wide to i24
  %half = call i24 @exported(i24 %n)
  store i24 %half, ptr addrspace(1) %out
  call void @give_up(ptr sret(i32) %slot) noreturn
  unreachable
}

; A caller in another module cannot be made to return, so it is not returned to.
; CHECK: %exported = OpFunction %uint
; CHECK: OpLoad {{.*}} Volatile
; CHECK-NEXT: OpBranch %
