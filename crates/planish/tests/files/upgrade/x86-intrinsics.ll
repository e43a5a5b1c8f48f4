; RUN: opt -S %s | FileCheck %s

; CHECK-LABEL: @lanewise(
; CHECK-NEXT: [[A:%.*]] = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %a, <8 x i16> %b)
; CHECK-NEXT: [[B:%.*]] = call <8 x i16> @llvm.usub.sat.v8i16(<8 x i16> [[A]], <8 x i16> %b)
; CHECK-NEXT: [[C:%.*]] = call <8 x i16> @llvm.abs.v8i16(<8 x i16> [[B]], i1 false)
; CHECK-NEXT: [[D:%.*]] = icmp sgt <8 x i16> [[C]], %a
; CHECK-NEXT: sext <8 x i1> [[D]] to <8 x i16>
define <8 x i16> @lanewise(<8 x i16> %a, <8 x i16> %b) {
  %max = call <8 x i16> @llvm.x86.sse2.pmaxs.w(<8 x i16> %a, <8 x i16> %b)
  %sub = call <8 x i16> @llvm.x86.sse2.psubus.w(<8 x i16> %max, <8 x i16> %b)
  %abs = call <8 x i16> @llvm.x86.ssse3.pabs.w.128(<8 x i16> %sub)
  %cmp = call <8 x i16> @llvm.x86.sse2.pcmpgt.w(<8 x i16> %abs, <8 x i16> %a)
  ret <8 x i16> %cmp
}

; CHECK-LABEL: @conversions(
; CHECK-NEXT: [[LOW:%.*]] = shufflevector <16 x i8> %a, <16 x i8> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
; CHECK-NEXT: [[WIDE:%.*]] = zext <4 x i8> [[LOW]] to <4 x i32>
; CHECK-NEXT: [[TWO:%.*]] = shufflevector <4 x i32> [[WIDE]], <4 x i32> [[WIDE]], <2 x i32> <i32 0, i32 1>
; CHECK-NEXT: %cvt = sitofp <2 x i32> [[TWO]] to <2 x double>
; CHECK-NEXT: store <2 x double> %cvt, ptr %p, align 1
define void @conversions(<16 x i8> %a, ptr %p) {
  %wide = call <4 x i32> @llvm.x86.sse41.pmovzxbd(<16 x i8> %a)
  %real = call <2 x double> @llvm.x86.sse2.cvtdq2pd(<4 x i32> %wide)
  call void @llvm.x86.sse2.storeu.pd(ptr %p, <2 x double> %real)
  ret void
}

; CHECK-LABEL: @multiply(
; CHECK: and <2 x i64> {{%.*}}, splat (i64 4294967295)
; CHECK: ashr <2 x i64> {{%.*}}, splat (i64 32)
define <2 x i64> @multiply(<4 x i32> %a, <4 x i32> %b) {
  %unsigned = call <2 x i64> @llvm.x86.sse2.pmulu.dq(<4 x i32> %a, <4 x i32> %b)
  %signed = call <2 x i64> @llvm.x86.sse41.pmuldq(<4 x i32> %a, <4 x i32> %b)
  %sum = add <2 x i64> %unsigned, %signed
  ret <2 x i64> %sum
}

; CHECK-LABEL: @shift_left(
; CHECK: shufflevector <16 x i8> zeroinitializer, <16 x i8> %cast, <16 x i32> <i32 13, i32 14, i32 15, i32 16,
define <2 x i64> @shift_left(<2 x i64> %a) {
  %shifted = call <2 x i64> @llvm.x86.sse2.psll.dq(<2 x i64> %a, i32 24)
  ret <2 x i64> %shifted
}

; CHECK-LABEL: @shift_right(
; CHECK: shufflevector <32 x i8> %cast, <32 x i8> zeroinitializer, <32 x i32> <i32 14, i32 15, i32 32, {{.*}} i32 45, i32 30, i32 31, i32 48,
define <4 x i64> @shift_right(<4 x i64> %a) {
  %shifted = call <4 x i64> @llvm.x86.avx2.psrl.dq.bs(<4 x i64> %a, i32 14)
  ret <4 x i64> %shifted
}

; CHECK-LABEL: @shuffles(
; CHECK-NEXT: shufflevector {{.*}} <4 x i32> <i32 4, i32 5, i32 6, i32 7>
; CHECK-NEXT: shufflevector {{.*}} <4 x i32> <i32 4, i32 1, i32 6, i32 3>
; CHECK-NEXT: shufflevector {{.*}} poison, <8 x i32>
; CHECK-NEXT: shufflevector {{.*}} <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 4, i32 5, i32 6, i32 7>
define <8 x float> @shuffles(<8 x float> %a, <4 x float> %b) {
  %high = call <4 x float> @llvm.x86.avx.vextractf128.ps.256(<8 x float> %a, i8 1)
  %mixed = call <4 x float> @llvm.x86.sse41.blendps(<4 x float> %high, <4 x float> %b, i8 5)
  %whole = call <8 x float> @llvm.x86.avx.vinsertf128.ps.256(<8 x float> %a, <4 x float> %mixed, i8 0)
  ret <8 x float> %whole
}

; CHECK-LABEL: @reorder(
; CHECK-NEXT: shufflevector {{.*}} <4 x i32> <i32 3, i32 2, i32 1, i32 0>
; CHECK-NEXT: shufflevector {{.*}} <8 x i32> zeroinitializer
; CHECK-NEXT: bitcast
; CHECK-NEXT: store <4 x i64> {{.*}}, align 32, !nontemporal
define void @reorder(<4 x i32> %a, ptr %p) {
  %reversed = call <4 x i32> @llvm.x86.sse2.pshuf.d(<4 x i32> %a, i8 27)
  %same = call <8 x i32> @llvm.x86.avx2.pbroadcastd.256(<4 x i32> %reversed)
  %bits = bitcast <8 x i32> %same to <4 x i64>
  call void @llvm.x86.avx.movnt.dq.256(ptr %p, <4 x i64> %bits)
  ret void
}

; CHECK-LABEL: @current(
; CHECK-NEXT: call <8 x i16> @llvm.x86.sse2.pmulh.w(
define <8 x i16> @current(<8 x i16> %a) {
  %high = call <8 x i16> @llvm.x86.sse2.pmulh.w(<8 x i16> %a, <8 x i16> %a)
  ret <8 x i16> %high
}
