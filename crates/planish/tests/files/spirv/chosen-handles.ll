; A select cannot take images or samplers, and the bits of a sampler need not be constant: both branch.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val

declare target("spirv.Sampler") @__translate_sampler_initializer(i32)
declare <4 x float> @_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_f(
    target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0), target("spirv.Sampler"), <2 x float>)

; CHECK: OpBranchConditional
; CHECK: OpBranchConditional
; CHECK: [[IMAGE:%[0-9]+]] = OpPhi
; CHECK: OpSwitch
; CHECK: [[SAMPLER:%[0-9]+]] = OpPhi
; CHECK: OpSampledImage {{%[0-9]+}} [[IMAGE]] [[SAMPLER]]
define <4 x float> @either(i1 %reads, i1 %first, target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0) %a,
                           target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0) %b) {
entry:
  br i1 %reads, label %read, label %done
read:
  %image = select i1 %first, target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0) %a, target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0) %b
  %bits = select i1 %first, i32 18, i32 36
  %sampler = call target("spirv.Sampler") @__translate_sampler_initializer(i32 %bits)
  %texel = call <4 x float> @_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_f(
      target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0) %image, target("spirv.Sampler") %sampler, <2 x float> zeroinitializer)
  br label %done
done:
  %result = phi <4 x float> [ zeroinitializer, %entry ], [ %texel, %read ]
  ret <4 x float> %result
}
