; A sampled image may be read only in the block that makes it. A level of detail is written only on request.
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o %t.spv && spirv-val %t.spv && spirv-dis %t.spv | FileCheck %s
; RUN: sed 's/^;1//' %s > %t.ll && not llc -O0 -mtriple=spirv64 %t.ll -o - 2>&1 | FileCheck %s --check-prefix=KEPT
; RUN: sed 's/^;2//' %s > %t.ll && not llc -mtriple=spirv64 --spirv-ext=all %t.ll -o - 2>&1 | FileCheck %s --check-prefix=REFUSED
; RUN: llc -mtriple=spirv64 --spirv-ext=+cl_khr_mipmap_image_writes %t.ll -o - | FileCheck %s --check-prefix=LEVEL

%image = type target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)
%canvas = type target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 1)
%sampled = type target("spirv.SampledImage", void, 1, 0, 0, 0, 0, 0, 0)

declare %sampled @__spirv_SampledImage(%image, target("spirv.Sampler"))
declare <4 x float> @__spirv_ImageSampleExplicitLod(%sampled, <2 x float>, i32, float)
declare void @_Z12write_imagef14ocl_image2d_woDv2_iiDv4_f(%canvas, <2 x i32>, i32, <4 x float>)

; CHECK: %later = OpLabel
; CHECK-NEXT: OpSampledImage
; KEPT: a sampled image can only be read from
; REFUSED: it needs --spirv-ext=+cl_khr_mipmap_image_writes
; LEVEL: OpImageWrite {{.*}} Lod
define <4 x float> @read(%image %image, target("spirv.Sampler") %sampler, %canvas %canvas, ptr %p) {
  %both = call %sampled @__spirv_SampledImage(%image %image, target("spirv.Sampler") %sampler)
;1  store %sampled %both, ptr %p
  br label %later
later:
  %texel = call <4 x float> @__spirv_ImageSampleExplicitLod(%sampled %both, <2 x float> zeroinitializer, i32 2, float 0.0)
;2  call void @_Z12write_imagef14ocl_image2d_woDv2_iiDv4_f(%canvas %canvas, <2 x i32> zeroinitializer, i32 1, <4 x float> %texel)
  ret <4 x float> %texel
}
