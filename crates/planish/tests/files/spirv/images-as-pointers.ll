; Up to LLVM 16, images and samplers were pointers.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s --implicit-check-not=OpTypePointer
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

declare ptr addrspace(2) @__translate_sampler_initializer(i32)
declare <4 x i32> @_Z12read_imageui14ocl_image2d_ro11ocl_samplerDv2_i(ptr addrspace(1), ptr addrspace(2), <2 x i32>)

; CHECK: OpTypeImage {{%[0-9]+}} 2D 0 0 0 0 Unknown ReadOnly
; CHECK: OpConstantSampler {{%[0-9]+}} ClampToEdge 0 Nearest
; CHECK: OpImageSampleExplicitLod {{.*}} Lod|ZeroExtend
define <4 x i32> @corner(ptr addrspace(1) %image) {
  %sampler = call ptr addrspace(2) @__translate_sampler_initializer(i32 18)
  %texel = call <4 x i32> @_Z12read_imageui14ocl_image2d_ro11ocl_samplerDv2_i(ptr addrspace(1) %image, ptr addrspace(2) %sampler, <2 x i32> zeroinitializer)
  ret <4 x i32> %texel
}
