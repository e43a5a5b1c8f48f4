; The text assembles to the words of the binary, but for the header's generator.
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o %t.spv
; RUN: llc -O0 -mtriple=spirv64 %s -o - | spirv-as --target-env spv1.4 --preserve-numeric-ids -o %t.again -
; RUN: cmp -i 20 %t.spv %t.again

@halves = addrspace(2) constant [5 x half] [half 0xH0001, half 0xH8000, half 0xH7C00, half 0xH7E01, half 1.5]
@floats = addrspace(2) constant [3 x float] [float 0x36A0000000000000, float 0xFFF0000000000000, float 0x3FB99999A0000000]
@doubles = addrspace(2) constant [3 x double] [double 0x0000000000000003, double 0x7FF8000000000001, double 1.0e300]
@"a \22name\22 \\ \0A" = addrspace(1) global { i8, i64 } { i8 -1, i64 -2 }

declare void @_Z15vstore_half_rtzfmPU3AS1Dh(float, i64, ptr addrspace(1))
declare <2 x float> @_Z6vload2mPU3AS1Kf(i64, ptr addrspace(1))

define spir_kernel void @all(ptr addrspace(1) noalias %p, i64 %n) alwaysinline {
  %pair = call <2 x float> @_Z6vload2mPU3AS1Kf(i64 0, ptr addrspace(1) %p)
  %moved = shufflevector <2 x float> %pair, <2 x float> poison, <2 x i32> <i32 1, i32 poison>
  %x = load volatile float, ptr addrspace(1) %p
  %y = fmul fast float %x, %x
  call void @_Z15vstore_half_rtzfmPU3AS1Dh(float %y, i64 0, ptr addrspace(1) %p)
  switch i64 %n, label %done [i64 -1, label %done]
done:
  ret void
}
