; SPIR-V has no freeze, so nothing that is frozen may be undefined there.
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o %t.spv && spirv-val %t.spv
; RUN: spirv-dis %t.spv | FileCheck %s

; CHECK-NOT: OpDecorate %frozen_sum NoSignedWrap
; CHECK: OpDecorate %plain_sum NoSignedWrap
; CHECK-NOT: OpDecorate %frozen_sum NoSignedWrap
; CHECK: [[UNDEF:%[0-9]+]] = OpUndef %uint

; CHECK: %joined = OpPhi %uint %uint_0 %
; CHECK: %unfrozen = OpPhi %uint [[UNDEF]] %
; CHECK: %chosen = OpSelect %uint %c %joined %uint_0
define i32 @undefined_operands(i1 noundef %c, i32 noundef %n) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %joined = phi i32 [ undef, %entry ], [ %n, %set ]
  %unfrozen = phi i32 [ undef, %entry ], [ %n, %set ]
  %chosen = select i1 %c, i32 %joined, i32 poison
  %frozen_sum = add nsw i32 %chosen, 1
  %f = freeze i32 %frozen_sum
  %plain_sum = add nsw i32 %f, %unfrozen
  ret i32 %plain_sum
}

; CHECK: [[AMOUNT:%[0-9]+]] = OpBitwiseAnd %ushort %by %ushort_15
; CHECK-NEXT: OpShiftLeftLogical %ushort %x [[AMOUNT]]
; CHECK: OpShiftLeftLogical %ushort {{%[a-z0-9]+}} %by
define i16 @wide_shift(i16 noundef %x, i16 noundef %by) {
  %s = shl i16 %x, %by
  %f = freeze i16 %s
  %again = shl i16 %f, %by
  ret i16 %again
}

; The shift comes from an expansion.
; CHECK: OpBitwiseAnd %uint %far %uint_31
define i32 @saturating_shift(i32 noundef %y, i32 noundef %far) {
  %s = call i32 @llvm.ushl.sat(i32 %y, i32 %far)
  %f = freeze i32 %s
  ret i32 %f
}

; CHECK: OpVectorShuffle %v2float %v %{{[0-9]+}} 1 0
; CHECK: [[LANE:%[0-9]+]] = OpExtInst %uint {{.*}} u_min %i %uint_1
; CHECK-NEXT: OpVectorExtractDynamic %float %lanes [[LANE]]
; CHECK: OpConvertFToS
; CHECK: OpSelect
define i32 @lanes_and_ranges(<2 x float> noundef %v, i32 noundef %i) {
  %lanes = shufflevector <2 x float> %v, <2 x float> poison, <2 x i32> <i32 1, i32 poison>
  %lane = extractelement <2 x float> %lanes, i32 %i
  %whole = fptosi float %lane to i32
  %f = freeze i32 %whole
  ret i32 %f
}

; Another function may have computed these.
; CHECK: OpStore {{%[0-9]+}} %given Volatile
; CHECK: OpFunctionCall
; CHECK: OpStore {{.*}} Volatile
declare i1 @elsewhere()
define i32 @from_other_functions(i32 %given) {
  %truth = call i1 @elsewhere()
  %either = select i1 %truth, i32 %given, i32 5
  %f = freeze i32 %either
  ret i32 %f
}

; CHECK: OpStore %word %uint_0
; CHECK: %of_host = OpLoad %uint %buffer Aligned
; CHECK: %unwritten = OpLoad %uint %word Volatile
; CHECK: %shared = OpLoad %uint %tile Volatile
; CHECK: %stored = OpLoad %uint %buffer Volatile
@tile = internal addrspace(3) global i32 undef
define spir_kernel void @from_memory(ptr addrspace(1) %buffer, ptr addrspace(1) %other, i32 %k) {
  %word = alloca i32
  %of_host = load i32, ptr addrspace(1) %buffer
  %unwritten = load i32, ptr %word
  %shared = load i32, ptr addrspace(3) @tile
  %any = lshr i32 1, %k
  store i32 %any, ptr addrspace(1) %other
  %stored = load i32, ptr addrspace(1) %buffer
  %a = xor i32 %of_host, %unwritten
  %b = xor i32 %shared, %stored
  %all = xor i32 %a, %b
  %f = freeze i32 %all
  store i32 %f, ptr addrspace(1) %buffer
  ret void
}
