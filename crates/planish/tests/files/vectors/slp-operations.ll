; RUN: opt -passes=slp-vectorizer -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; Operands are lined up, and only the flags of all lanes stay.
; CHECK-LABEL: @commuted(
; CHECK-NOT: shufflevector
; CHECK: add nuw <4 x i32>
; CHECK-NOT: shufflevector
; CHECK: ret void
define void @commuted(ptr noalias %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %y.at0 = getelementptr i32, ptr %b, i64 0
  %y0 = load i32, ptr %y.at0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %y.at1 = getelementptr i32, ptr %b, i64 1
  %y1 = load i32, ptr %y.at1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %y.at2 = getelementptr i32, ptr %b, i64 2
  %y2 = load i32, ptr %y.at2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %y.at3 = getelementptr i32, ptr %b, i64 3
  %y3 = load i32, ptr %y.at3
  %r0 = add nuw nsw i32 %x0, %y0
  %r1 = add nuw i32 %y1, %x1
  %r2 = add nuw nsw i32 %x2, %y2
  %r3 = add nuw nsw i32 %y3, %x3
  %out.at0 = getelementptr i32, ptr %out, i64 0
  store i32 %r0, ptr %out.at0
  %out.at1 = getelementptr i32, ptr %out, i64 1
  store i32 %r1, ptr %out.at1
  %out.at2 = getelementptr i32, ptr %out, i64 2
  store i32 %r2, ptr %out.at2
  %out.at3 = getelementptr i32, ptr %out, i64 3
  store i32 %r3, ptr %out.at3
  ret void
}

; CHECK-LABEL: @alternating(
; CHECK: fsub <4 x float>
; CHECK: fadd <4 x float>
; CHECK: shufflevector {{.*}} <i32 0, i32 5, i32 2, i32 7>
define void @alternating(ptr noalias %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr float, ptr %a, i64 0
  %x0 = load float, ptr %x.at0
  %y.at0 = getelementptr float, ptr %b, i64 0
  %y0 = load float, ptr %y.at0
  %x.at1 = getelementptr float, ptr %a, i64 1
  %x1 = load float, ptr %x.at1
  %y.at1 = getelementptr float, ptr %b, i64 1
  %y1 = load float, ptr %y.at1
  %x.at2 = getelementptr float, ptr %a, i64 2
  %x2 = load float, ptr %x.at2
  %y.at2 = getelementptr float, ptr %b, i64 2
  %y2 = load float, ptr %y.at2
  %x.at3 = getelementptr float, ptr %a, i64 3
  %x3 = load float, ptr %x.at3
  %y.at3 = getelementptr float, ptr %b, i64 3
  %y3 = load float, ptr %y.at3
  %r0 = fsub float %x0, %y0
  %r1 = fadd float %x1, %y1
  %r2 = fsub float %x2, %y2
  %r3 = fadd float %x3, %y3
  %out.at0 = getelementptr float, ptr %out, i64 0
  store float %r0, ptr %out.at0
  %out.at1 = getelementptr float, ptr %out, i64 1
  store float %r1, ptr %out.at1
  %out.at2 = getelementptr float, ptr %out, i64 2
  store float %r2, ptr %out.at2
  %out.at3 = getelementptr float, ptr %out, i64 3
  store float %r3, ptr %out.at3
  ret void
}

; The other division must not run on these operands.
; CHECK-LABEL: @unlike_divisions(
; CHECK-NOT: div <
; CHECK: ret void
define void @unlike_divisions(ptr noalias %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %y.at0 = getelementptr i32, ptr %b, i64 0
  %y0 = load i32, ptr %y.at0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %y.at1 = getelementptr i32, ptr %b, i64 1
  %y1 = load i32, ptr %y.at1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %y.at2 = getelementptr i32, ptr %b, i64 2
  %y2 = load i32, ptr %y.at2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %y.at3 = getelementptr i32, ptr %b, i64 3
  %y3 = load i32, ptr %y.at3
  %r0 = udiv i32 %x0, %y0
  %r1 = sdiv i32 %x1, %y1
  %r2 = udiv i32 %x2, %y2
  %r3 = sdiv i32 %x3, %y3
  %out.at0 = getelementptr i32, ptr %out, i64 0
  store i32 %r0, ptr %out.at0
  %out.at1 = getelementptr i32, ptr %out, i64 1
  store i32 %r1, ptr %out.at1
  %out.at2 = getelementptr i32, ptr %out, i64 2
  store i32 %r2, ptr %out.at2
  %out.at3 = getelementptr i32, ptr %out, i64 3
  store i32 %r3, ptr %out.at3
  ret void
}

; One shuffle gives both operands.
; CHECK-LABEL: @butterflies(
; CHECK: [[X:%.*]] = load <4 x i32>
; CHECK: [[Y:%.*]] = shufflevector <4 x i32> [[X]], <4 x i32> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 2>
; CHECK: sub <4 x i32> [[Y]], [[X]]
define void @butterflies(ptr noalias %out, ptr %a) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %r0 = add i32 %x0, %x1
  %r1 = sub i32 %x0, %x1
  %r2 = add i32 %x2, %x3
  %r3 = sub i32 %x2, %x3
  %out.at0 = getelementptr i32, ptr %out, i64 0
  store i32 %r0, ptr %out.at0
  %out.at1 = getelementptr i32, ptr %out, i64 1
  store i32 %r1, ptr %out.at1
  %out.at2 = getelementptr i32, ptr %out, i64 2
  store i32 %r2, ptr %out.at2
  %out.at3 = getelementptr i32, ptr %out, i64 3
  store i32 %r3, ptr %out.at3
  ret void
}

; CHECK-LABEL: @padded(
; CHECK: mul <4 x i16> {{.*}}, <i16 3, i16 4, i16 5, i16 1>
define void @padded(ptr noalias %out, ptr %a) {
  %x.at0 = getelementptr i16, ptr %a, i64 0
  %x0 = load i16, ptr %x.at0
  %x.at1 = getelementptr i16, ptr %a, i64 1
  %x1 = load i16, ptr %x.at1
  %x.at2 = getelementptr i16, ptr %a, i64 2
  %x2 = load i16, ptr %x.at2
  %x.at3 = getelementptr i16, ptr %a, i64 3
  %x3 = load i16, ptr %x.at3
  %r0 = mul nsw i16 %x0, 3
  %r1 = shl nsw i16 %x1, 2
  %r2 = mul nsw i16 %x2, 5
  %y0 = xor i16 %r0, 9
  %y1 = xor i16 %r1, 9
  %y2 = xor i16 %r2, 9
  %y3 = xor i16 %x3, 9
  %out.at0 = getelementptr i16, ptr %out, i64 0
  store i16 %y0, ptr %out.at0
  %out.at1 = getelementptr i16, ptr %out, i64 1
  store i16 %y1, ptr %out.at1
  %out.at2 = getelementptr i16, ptr %out, i64 2
  store i16 %y2, ptr %out.at2
  %out.at3 = getelementptr i16, ptr %out, i64 3
  store i16 %y3, ptr %out.at3
  ret void
}

; A product with one may change a NaN, so the last lane goes round it.
; CHECK-LABEL: @padded_floats(
; CHECK: [[X:%.*]] = load <4 x float>
; CHECK: [[R:%.*]] = fmul <4 x float> [[X]]
; CHECK: shufflevector <4 x float> [[R]], <4 x float> [[X]], <4 x i32> <i32 0, i32 1, i32 2, i32 7>
define void @padded_floats(ptr noalias %out, ptr %a) {
  %x.at0 = getelementptr float, ptr %a, i64 0
  %x0 = load float, ptr %x.at0
  %x.at1 = getelementptr float, ptr %a, i64 1
  %x1 = load float, ptr %x.at1
  %x.at2 = getelementptr float, ptr %a, i64 2
  %x2 = load float, ptr %x.at2
  %x.at3 = getelementptr float, ptr %a, i64 3
  %x3 = load float, ptr %x.at3
  %r0 = fmul float %x0, 3.0
  %r1 = fmul float %x1, 3.0
  %r2 = fmul float %x2, 3.0
  %out.at0 = getelementptr float, ptr %out, i64 0
  store float %r0, ptr %out.at0
  %out.at1 = getelementptr float, ptr %out, i64 1
  store float %r1, ptr %out.at1
  %out.at2 = getelementptr float, ptr %out, i64 2
  store float %r2, ptr %out.at2
  %out.at3 = getelementptr float, ptr %out, i64 3
  store float %x3, ptr %out.at3
  ret void
}

; CHECK-LABEL: @splat_and_reversed(
; CHECK: <i32 3, i32 2, i32 1, i32 0>
; CHECK: insertelement <4 x float> poison, float %k
; CHECK: call <4 x float> @llvm.fmuladd.v4f32
define void @splat_and_reversed(ptr noalias %out, ptr %a, float %k) {
  %x.at0 = getelementptr float, ptr %a, i64 0
  %x0 = load float, ptr %x.at0
  %x.at1 = getelementptr float, ptr %a, i64 1
  %x1 = load float, ptr %x.at1
  %x.at2 = getelementptr float, ptr %a, i64 2
  %x2 = load float, ptr %x.at2
  %x.at3 = getelementptr float, ptr %a, i64 3
  %x3 = load float, ptr %x.at3
  %r0 = call float @llvm.fmuladd.f32(float %x3, float %k, float 1.0)
  %r1 = call float @llvm.fmuladd.f32(float %x2, float %k, float 1.0)
  %r2 = call float @llvm.fmuladd.f32(float %x1, float %k, float 1.0)
  %r3 = call float @llvm.fmuladd.f32(float %x0, float %k, float 1.0)
  %out.at0 = getelementptr float, ptr %out, i64 0
  store float %r0, ptr %out.at0
  %out.at1 = getelementptr float, ptr %out, i64 1
  store float %r1, ptr %out.at1
  %out.at2 = getelementptr float, ptr %out, i64 2
  store float %r2, ptr %out.at2
  %out.at3 = getelementptr float, ptr %out, i64 3
  store float %r3, ptr %out.at3
  ret void
}

; CHECK-LABEL: @swapped_comparison(
; CHECK: icmp slt <4 x i32>
; CHECK: select <4 x i1>
define void @swapped_comparison(ptr noalias %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %y.at0 = getelementptr i32, ptr %b, i64 0
  %y0 = load i32, ptr %y.at0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %y.at1 = getelementptr i32, ptr %b, i64 1
  %y1 = load i32, ptr %y.at1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %y.at2 = getelementptr i32, ptr %b, i64 2
  %y2 = load i32, ptr %y.at2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %y.at3 = getelementptr i32, ptr %b, i64 3
  %y3 = load i32, ptr %y.at3
  %c0 = icmp slt i32 %x0, %y0
  %c1 = icmp sgt i32 %y1, %x1
  %c2 = icmp slt i32 %x2, %y2
  %c3 = icmp sgt i32 %y3, %x3
  %r0 = select i1 %c0, i32 %x0, i32 7
  %r1 = select i1 %c1, i32 %x1, i32 7
  %r2 = select i1 %c2, i32 %x2, i32 7
  %r3 = select i1 %c3, i32 %x3, i32 7
  %out.at0 = getelementptr i32, ptr %out, i64 0
  store i32 %r0, ptr %out.at0
  %out.at1 = getelementptr i32, ptr %out, i64 1
  store i32 %r1, ptr %out.at1
  %out.at2 = getelementptr i32, ptr %out, i64 2
  store i32 %r2, ptr %out.at2
  %out.at3 = getelementptr i32, ptr %out, i64 3
  store i32 %r3, ptr %out.at3
  ret void
}

; CHECK-LABEL: @unrelated_values(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @unrelated_values(ptr %out, i32 %x0, i32 %x1, i32 %x2, i32 %x3) {
  %r0 = add i32 %x0, 1
  %r1 = add i32 %x1, 1
  %r2 = add i32 %x2, 1
  %r3 = add i32 %x3, 1
  %out.at0 = getelementptr i32, ptr %out, i64 0
  store i32 %r0, ptr %out.at0
  %out.at1 = getelementptr i32, ptr %out, i64 1
  store i32 %r1, ptr %out.at1
  %out.at2 = getelementptr i32, ptr %out, i64 2
  store i32 %r2, ptr %out.at2
  %out.at3 = getelementptr i32, ptr %out, i64 3
  store i32 %r3, ptr %out.at3
  ret void
}

; CHECK-LABEL: @average(
; CHECK: zext <8 x i8> {{.*}} to <8 x i16>
; CHECK: lshr <8 x i16>
; CHECK-NOT: i32>
; CHECK: store <8 x i8>
define void @average(ptr noalias %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr i8, ptr %a, i64 0
  %x0 = load i8, ptr %x.at0
  %y.at0 = getelementptr i8, ptr %b, i64 0
  %y0 = load i8, ptr %y.at0
  %x.at1 = getelementptr i8, ptr %a, i64 1
  %x1 = load i8, ptr %x.at1
  %y.at1 = getelementptr i8, ptr %b, i64 1
  %y1 = load i8, ptr %y.at1
  %x.at2 = getelementptr i8, ptr %a, i64 2
  %x2 = load i8, ptr %x.at2
  %y.at2 = getelementptr i8, ptr %b, i64 2
  %y2 = load i8, ptr %y.at2
  %x.at3 = getelementptr i8, ptr %a, i64 3
  %x3 = load i8, ptr %x.at3
  %y.at3 = getelementptr i8, ptr %b, i64 3
  %y3 = load i8, ptr %y.at3
  %x.at4 = getelementptr i8, ptr %a, i64 4
  %x4 = load i8, ptr %x.at4
  %y.at4 = getelementptr i8, ptr %b, i64 4
  %y4 = load i8, ptr %y.at4
  %x.at5 = getelementptr i8, ptr %a, i64 5
  %x5 = load i8, ptr %x.at5
  %y.at5 = getelementptr i8, ptr %b, i64 5
  %y5 = load i8, ptr %y.at5
  %x.at6 = getelementptr i8, ptr %a, i64 6
  %x6 = load i8, ptr %x.at6
  %y.at6 = getelementptr i8, ptr %b, i64 6
  %y6 = load i8, ptr %y.at6
  %x.at7 = getelementptr i8, ptr %a, i64 7
  %x7 = load i8, ptr %x.at7
  %y.at7 = getelementptr i8, ptr %b, i64 7
  %y7 = load i8, ptr %y.at7
  %u0 = zext i8 %x0 to i32
  %v0 = zext i8 %y0 to i32
  %s0 = add i32 %u0, %v0
  %h0 = lshr i32 %s0, 1
  %r0 = trunc i32 %h0 to i8
  %u1 = zext i8 %x1 to i32
  %v1 = zext i8 %y1 to i32
  %s1 = add i32 %u1, %v1
  %h1 = lshr i32 %s1, 1
  %r1 = trunc i32 %h1 to i8
  %u2 = zext i8 %x2 to i32
  %v2 = zext i8 %y2 to i32
  %s2 = add i32 %u2, %v2
  %h2 = lshr i32 %s2, 1
  %r2 = trunc i32 %h2 to i8
  %u3 = zext i8 %x3 to i32
  %v3 = zext i8 %y3 to i32
  %s3 = add i32 %u3, %v3
  %h3 = lshr i32 %s3, 1
  %r3 = trunc i32 %h3 to i8
  %u4 = zext i8 %x4 to i32
  %v4 = zext i8 %y4 to i32
  %s4 = add i32 %u4, %v4
  %h4 = lshr i32 %s4, 1
  %r4 = trunc i32 %h4 to i8
  %u5 = zext i8 %x5 to i32
  %v5 = zext i8 %y5 to i32
  %s5 = add i32 %u5, %v5
  %h5 = lshr i32 %s5, 1
  %r5 = trunc i32 %h5 to i8
  %u6 = zext i8 %x6 to i32
  %v6 = zext i8 %y6 to i32
  %s6 = add i32 %u6, %v6
  %h6 = lshr i32 %s6, 1
  %r6 = trunc i32 %h6 to i8
  %u7 = zext i8 %x7 to i32
  %v7 = zext i8 %y7 to i32
  %s7 = add i32 %u7, %v7
  %h7 = lshr i32 %s7, 1
  %r7 = trunc i32 %h7 to i8
  %out.at0 = getelementptr i8, ptr %out, i64 0
  store i8 %r0, ptr %out.at0
  %out.at1 = getelementptr i8, ptr %out, i64 1
  store i8 %r1, ptr %out.at1
  %out.at2 = getelementptr i8, ptr %out, i64 2
  store i8 %r2, ptr %out.at2
  %out.at3 = getelementptr i8, ptr %out, i64 3
  store i8 %r3, ptr %out.at3
  %out.at4 = getelementptr i8, ptr %out, i64 4
  store i8 %r4, ptr %out.at4
  %out.at5 = getelementptr i8, ptr %out, i64 5
  store i8 %r5, ptr %out.at5
  %out.at6 = getelementptr i8, ptr %out, i64 6
  store i8 %r6, ptr %out.at6
  %out.at7 = getelementptr i8, ptr %out, i64 7
  store i8 %r7, ptr %out.at7
  ret void
}

; The bits that are shifted in need the whole product.
; CHECK-LABEL: @high_product(
; CHECK: mul <4 x i32>
; CHECK: store <4 x i16>
define void @high_product(ptr noalias %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr i16, ptr %a, i64 0
  %x0 = load i16, ptr %x.at0
  %y.at0 = getelementptr i16, ptr %b, i64 0
  %y0 = load i16, ptr %y.at0
  %x.at1 = getelementptr i16, ptr %a, i64 1
  %x1 = load i16, ptr %x.at1
  %y.at1 = getelementptr i16, ptr %b, i64 1
  %y1 = load i16, ptr %y.at1
  %x.at2 = getelementptr i16, ptr %a, i64 2
  %x2 = load i16, ptr %x.at2
  %y.at2 = getelementptr i16, ptr %b, i64 2
  %y2 = load i16, ptr %y.at2
  %x.at3 = getelementptr i16, ptr %a, i64 3
  %x3 = load i16, ptr %x.at3
  %y.at3 = getelementptr i16, ptr %b, i64 3
  %y3 = load i16, ptr %y.at3
  %u0 = zext i16 %x0 to i32
  %v0 = zext i16 %y0 to i32
  %s0 = mul i32 %u0, %v0
  %h0 = lshr i32 %s0, 16
  %r0 = trunc i32 %h0 to i16
  %u1 = zext i16 %x1 to i32
  %v1 = zext i16 %y1 to i32
  %s1 = mul i32 %u1, %v1
  %h1 = lshr i32 %s1, 16
  %r1 = trunc i32 %h1 to i16
  %u2 = zext i16 %x2 to i32
  %v2 = zext i16 %y2 to i32
  %s2 = mul i32 %u2, %v2
  %h2 = lshr i32 %s2, 16
  %r2 = trunc i32 %h2 to i16
  %u3 = zext i16 %x3 to i32
  %v3 = zext i16 %y3 to i32
  %s3 = mul i32 %u3, %v3
  %h3 = lshr i32 %s3, 16
  %r3 = trunc i32 %h3 to i16
  %out.at0 = getelementptr i16, ptr %out, i64 0
  store i16 %r0, ptr %out.at0
  %out.at1 = getelementptr i16, ptr %out, i64 1
  store i16 %r1, ptr %out.at1
  %out.at2 = getelementptr i16, ptr %out, i64 2
  store i16 %r2, ptr %out.at2
  %out.at3 = getelementptr i16, ptr %out, i64 3
  store i16 %r3, ptr %out.at3
  ret void
}

; The narrow operand may be the least number of its type.
; CHECK-LABEL: @narrow_magnitude(
; CHECK: @llvm.abs.v4i16(<4 x i16> {{.*}}, i1 false)
define void @narrow_magnitude(ptr noalias %out, ptr %a) {
  %x.at0 = getelementptr i16, ptr %a, i64 0
  %x0 = load i16, ptr %x.at0
  %u0 = sext i16 %x0 to i32
  %m0 = call i32 @llvm.abs.i32(i32 %u0, i1 true)
  %r0 = trunc i32 %m0 to i16
  %x.at1 = getelementptr i16, ptr %a, i64 1
  %x1 = load i16, ptr %x.at1
  %u1 = sext i16 %x1 to i32
  %m1 = call i32 @llvm.abs.i32(i32 %u1, i1 true)
  %r1 = trunc i32 %m1 to i16
  %x.at2 = getelementptr i16, ptr %a, i64 2
  %x2 = load i16, ptr %x.at2
  %u2 = sext i16 %x2 to i32
  %m2 = call i32 @llvm.abs.i32(i32 %u2, i1 true)
  %r2 = trunc i32 %m2 to i16
  %x.at3 = getelementptr i16, ptr %a, i64 3
  %x3 = load i16, ptr %x.at3
  %u3 = sext i16 %x3 to i32
  %m3 = call i32 @llvm.abs.i32(i32 %u3, i1 true)
  %r3 = trunc i32 %m3 to i16
  %out.at0 = getelementptr i16, ptr %out, i64 0
  store i16 %r0, ptr %out.at0
  %out.at1 = getelementptr i16, ptr %out, i64 1
  store i16 %r1, ptr %out.at1
  %out.at2 = getelementptr i16, ptr %out, i64 2
  store i16 %r2, ptr %out.at2
  %out.at3 = getelementptr i16, ptr %out, i64 3
  store i16 %r3, ptr %out.at3
  ret void
}

; A user that comes too early waits for the vector.
; CHECK-LABEL: @early_user(
; CHECK: [[R:%.*]] = fdiv <4 x float>
; CHECK: %r0 = extractelement <4 x float> [[R]], i64 0
; CHECK: %early = fneg float %r0
define float @early_user(ptr noalias %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr float, ptr %a, i64 0
  %x0 = load float, ptr %x.at0
  %y.at0 = getelementptr float, ptr %b, i64 0
  %y0 = load float, ptr %y.at0
  %x.at1 = getelementptr float, ptr %a, i64 1
  %x1 = load float, ptr %x.at1
  %y.at1 = getelementptr float, ptr %b, i64 1
  %y1 = load float, ptr %y.at1
  %x.at2 = getelementptr float, ptr %a, i64 2
  %x2 = load float, ptr %x.at2
  %y.at2 = getelementptr float, ptr %b, i64 2
  %y2 = load float, ptr %y.at2
  %x.at3 = getelementptr float, ptr %a, i64 3
  %x3 = load float, ptr %x.at3
  %y.at3 = getelementptr float, ptr %b, i64 3
  %y3 = load float, ptr %y.at3
  %r0 = fdiv float %x0, %y0
  %early = fneg float %r0
  %r1 = fdiv float %x1, %y1
  %r2 = fdiv float %x2, %y2
  %r3 = fdiv float %x3, %y3
  %out.at0 = getelementptr float, ptr %out, i64 0
  store float %r0, ptr %out.at0
  %out.at1 = getelementptr float, ptr %out, i64 1
  store float %r1, ptr %out.at1
  %out.at2 = getelementptr float, ptr %out, i64 2
  store float %r2, ptr %out.at2
  %out.at3 = getelementptr float, ptr %out, i64 3
  store float %r3, ptr %out.at3
  ret float %early
}

; A store cannot wait, so its scalar stays.
; CHECK-LABEL: @early_store(
; CHECK: %r0 = fdiv float %x0, %y0
; CHECK: store float %r0, ptr %first
; CHECK: fdiv <4 x float>
define void @early_store(ptr noalias %out, ptr %a, ptr %b, ptr noalias %first) {
  %x.at0 = getelementptr float, ptr %a, i64 0
  %x0 = load float, ptr %x.at0
  %y.at0 = getelementptr float, ptr %b, i64 0
  %y0 = load float, ptr %y.at0
  %x.at1 = getelementptr float, ptr %a, i64 1
  %x1 = load float, ptr %x.at1
  %y.at1 = getelementptr float, ptr %b, i64 1
  %y1 = load float, ptr %y.at1
  %x.at2 = getelementptr float, ptr %a, i64 2
  %x2 = load float, ptr %x.at2
  %y.at2 = getelementptr float, ptr %b, i64 2
  %y2 = load float, ptr %y.at2
  %x.at3 = getelementptr float, ptr %a, i64 3
  %x3 = load float, ptr %x.at3
  %y.at3 = getelementptr float, ptr %b, i64 3
  %y3 = load float, ptr %y.at3
  %r0 = fdiv float %x0, %y0
  store float %r0, ptr %first
  %r1 = fdiv float %x1, %y1
  %r2 = fdiv float %x2, %y2
  %r3 = fdiv float %x3, %y3
  %out.at0 = getelementptr float, ptr %out, i64 0
  store float %r0, ptr %out.at0
  %out.at1 = getelementptr float, ptr %out, i64 1
  store float %r1, ptr %out.at1
  %out.at2 = getelementptr float, ptr %out, i64 2
  store float %r2, ptr %out.at2
  %out.at3 = getelementptr float, ptr %out, i64 3
  store float %r3, ptr %out.at3
  ret void
}

; No row pays for the loads alone.
; CHECK-LABEL: @transposed(
; CHECK-COUNT-4: load <4 x i32>
; CHECK-NOT: insertelement
; CHECK: ret void
define void @transposed(ptr noalias %out, ptr %a) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %x.at4 = getelementptr i32, ptr %a, i64 4
  %x4 = load i32, ptr %x.at4
  %x.at5 = getelementptr i32, ptr %a, i64 5
  %x5 = load i32, ptr %x.at5
  %x.at6 = getelementptr i32, ptr %a, i64 6
  %x6 = load i32, ptr %x.at6
  %x.at7 = getelementptr i32, ptr %a, i64 7
  %x7 = load i32, ptr %x.at7
  %x.at8 = getelementptr i32, ptr %a, i64 8
  %x8 = load i32, ptr %x.at8
  %x.at9 = getelementptr i32, ptr %a, i64 9
  %x9 = load i32, ptr %x.at9
  %x.at10 = getelementptr i32, ptr %a, i64 10
  %x10 = load i32, ptr %x.at10
  %x.at11 = getelementptr i32, ptr %a, i64 11
  %x11 = load i32, ptr %x.at11
  %x.at12 = getelementptr i32, ptr %a, i64 12
  %x12 = load i32, ptr %x.at12
  %x.at13 = getelementptr i32, ptr %a, i64 13
  %x13 = load i32, ptr %x.at13
  %x.at14 = getelementptr i32, ptr %a, i64 14
  %x14 = load i32, ptr %x.at14
  %x.at15 = getelementptr i32, ptr %a, i64 15
  %x15 = load i32, ptr %x.at15
  %to0 = getelementptr i32, ptr %out, i64 0
  store i32 %x0, ptr %to0
  %to1 = getelementptr i32, ptr %out, i64 1
  store i32 %x4, ptr %to1
  %to2 = getelementptr i32, ptr %out, i64 2
  store i32 %x8, ptr %to2
  %to3 = getelementptr i32, ptr %out, i64 3
  store i32 %x12, ptr %to3
  %to4 = getelementptr i32, ptr %out, i64 4
  store i32 %x1, ptr %to4
  %to5 = getelementptr i32, ptr %out, i64 5
  store i32 %x5, ptr %to5
  %to6 = getelementptr i32, ptr %out, i64 6
  store i32 %x9, ptr %to6
  %to7 = getelementptr i32, ptr %out, i64 7
  store i32 %x13, ptr %to7
  %to8 = getelementptr i32, ptr %out, i64 8
  store i32 %x2, ptr %to8
  %to9 = getelementptr i32, ptr %out, i64 9
  store i32 %x6, ptr %to9
  %to10 = getelementptr i32, ptr %out, i64 10
  store i32 %x10, ptr %to10
  %to11 = getelementptr i32, ptr %out, i64 11
  store i32 %x14, ptr %to11
  %to12 = getelementptr i32, ptr %out, i64 12
  store i32 %x3, ptr %to12
  %to13 = getelementptr i32, ptr %out, i64 13
  store i32 %x7, ptr %to13
  %to14 = getelementptr i32, ptr %out, i64 14
  store i32 %x11, ptr %to14
  %to15 = getelementptr i32, ptr %out, i64 15
  store i32 %x15, ptr %to15
  ret void
}

; CHECK-LABEL: @built_vector(
; CHECK: %w4 = fmul <4 x float> %v, %v
; CHECK-NEXT: ret <4 x float> %w4
define <4 x float> @built_vector(<4 x float> %v, <4 x float> %w0) {
  %x0 = extractelement <4 x float> %v, i64 0
  %r0 = fmul float %x0, %x0
  %w1 = insertelement <4 x float> %w0, float %r0, i64 0
  %x1 = extractelement <4 x float> %v, i64 1
  %r1 = fmul float %x1, %x1
  %w2 = insertelement <4 x float> %w1, float %r1, i64 1
  %x2 = extractelement <4 x float> %v, i64 2
  %r2 = fmul float %x2, %x2
  %w3 = insertelement <4 x float> %w2, float %r2, i64 2
  %x3 = extractelement <4 x float> %v, i64 3
  %r3 = fmul float %x3, %x3
  %w4 = insertelement <4 x float> %w3, float %r3, i64 3
  ret <4 x float> %w4
}

; CHECK-LABEL: @built_aggregate(
; CHECK: fdiv <2 x double>
define [2 x double] @built_aggregate(ptr %a, ptr %b, [2 x double] %w0) {
  %x.at0 = getelementptr double, ptr %a, i64 0
  %x0 = load double, ptr %x.at0
  %y.at0 = getelementptr double, ptr %b, i64 0
  %y0 = load double, ptr %y.at0
  %x.at1 = getelementptr double, ptr %a, i64 1
  %x1 = load double, ptr %x.at1
  %y.at1 = getelementptr double, ptr %b, i64 1
  %y1 = load double, ptr %y.at1
  %r0 = fdiv double %x0, %y0
  %w1 = insertvalue [2 x double] %w0, double %r0, 0
  %r1 = fdiv double %x1, %y1
  %w2 = insertvalue [2 x double] %w1, double %r1, 1
  ret [2 x double] %w2
}
