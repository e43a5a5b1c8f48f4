; A sampler that a kernel takes as an i32, as in SPIR 1.2, is a sampler to the host.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s --implicit-check-not=OpSwitch
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val

declare <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1), i32, <2 x float>)

; CHECK-DAG: OpName [[GIVEN:%[0-9]+]] "given"
; CHECK-DAG: OpName [[COUNT:%[0-9]+]] "count"
; CHECK-DAG: [[SAMPLER:%[0-9]+]] = OpTypeSampler
; CHECK-DAG: [[WORD:%[0-9]+]] = OpTypeInt 32
; CHECK: OpConstantSampler [[SAMPLER]] ClampToEdge 0 Nearest
; CHECK: [[GIVEN]] = OpFunctionParameter [[SAMPLER]]
; CHECK: [[COUNT]] = OpFunctionParameter [[WORD]]
define spir_kernel void @kernel(ptr addrspace(1) %image, i32 %given, i32 %count) !kernel_arg_type !0 {
  %slot = alloca i32
  store i32 %given, ptr %slot
  %loaded = load i32, ptr %slot
  call void @read(ptr addrspace(1) %image, i32 %loaded)
  call void @read(ptr addrspace(1) %image, i32 18)
  ret void
}

define void @read(ptr addrspace(1) %image, i32 %sampler) {
  call <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1) %image, i32 %sampler, <2 x float> zeroinitializer)
  ret void
}

!0 = !{!"image2d_t", !"sampler_t", !"int"}
