; RUN: opt -passes=slp-vectorizer -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; The differences stay wide, which is the shape that back ends know.
; CHECK-LABEL: @absolute_differences(
; CHECK: sub nsw <8 x i32>
; CHECK: @llvm.abs.v8i32
; CHECK: [[SUM:%.*]] = call i32 @llvm.vector.reduce.add.v8i32
; CHECK-NEXT: add i32 [[SUM]], %s0
define i32 @absolute_differences(ptr %a, ptr %b, i32 %s0) {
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
  %d0 = sub nsw i32 %u0, %v0
  %m0 = call i32 @llvm.abs.i32(i32 %d0, i1 true)
  %s1 = add nsw i32 %s0, %m0
  %u1 = zext i8 %x1 to i32
  %v1 = zext i8 %y1 to i32
  %d1 = sub nsw i32 %u1, %v1
  %m1 = call i32 @llvm.abs.i32(i32 %d1, i1 true)
  %s2 = add nsw i32 %s1, %m1
  %u2 = zext i8 %x2 to i32
  %v2 = zext i8 %y2 to i32
  %d2 = sub nsw i32 %u2, %v2
  %m2 = call i32 @llvm.abs.i32(i32 %d2, i1 true)
  %s3 = add nsw i32 %s2, %m2
  %u3 = zext i8 %x3 to i32
  %v3 = zext i8 %y3 to i32
  %d3 = sub nsw i32 %u3, %v3
  %m3 = call i32 @llvm.abs.i32(i32 %d3, i1 true)
  %s4 = add nsw i32 %s3, %m3
  %u4 = zext i8 %x4 to i32
  %v4 = zext i8 %y4 to i32
  %d4 = sub nsw i32 %u4, %v4
  %m4 = call i32 @llvm.abs.i32(i32 %d4, i1 true)
  %s5 = add nsw i32 %s4, %m4
  %u5 = zext i8 %x5 to i32
  %v5 = zext i8 %y5 to i32
  %d5 = sub nsw i32 %u5, %v5
  %m5 = call i32 @llvm.abs.i32(i32 %d5, i1 true)
  %s6 = add nsw i32 %s5, %m5
  %u6 = zext i8 %x6 to i32
  %v6 = zext i8 %y6 to i32
  %d6 = sub nsw i32 %u6, %v6
  %m6 = call i32 @llvm.abs.i32(i32 %d6, i1 true)
  %s7 = add nsw i32 %s6, %m6
  %u7 = zext i8 %x7 to i32
  %v7 = zext i8 %y7 to i32
  %d7 = sub nsw i32 %u7, %v7
  %m7 = call i32 @llvm.abs.i32(i32 %d7, i1 true)
  %s8 = add nsw i32 %s7, %m7
  ret i32 %s8
}

; So do products.
; CHECK-LABEL: @products(
; CHECK: mul <8 x i32>
; CHECK: @llvm.vector.reduce.add.v8i32
define i32 @products(ptr %a, ptr %b, i32 %s0) {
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
  %u0 = sext i8 %x0 to i32
  %v0 = sext i8 %y0 to i32
  %m0 = mul i32 %u0, %v0
  %s1 = add nsw i32 %s0, %m0
  %u1 = sext i8 %x1 to i32
  %v1 = sext i8 %y1 to i32
  %m1 = mul i32 %u1, %v1
  %s2 = add nsw i32 %s1, %m1
  %u2 = sext i8 %x2 to i32
  %v2 = sext i8 %y2 to i32
  %m2 = mul i32 %u2, %v2
  %s3 = add nsw i32 %s2, %m2
  %u3 = sext i8 %x3 to i32
  %v3 = sext i8 %y3 to i32
  %m3 = mul i32 %u3, %v3
  %s4 = add nsw i32 %s3, %m3
  %u4 = sext i8 %x4 to i32
  %v4 = sext i8 %y4 to i32
  %m4 = mul i32 %u4, %v4
  %s5 = add nsw i32 %s4, %m4
  %u5 = sext i8 %x5 to i32
  %v5 = sext i8 %y5 to i32
  %m5 = mul i32 %u5, %v5
  %s6 = add nsw i32 %s5, %m5
  %u6 = sext i8 %x6 to i32
  %v6 = sext i8 %y6 to i32
  %m6 = mul i32 %u6, %v6
  %s7 = add nsw i32 %s6, %m6
  %u7 = sext i8 %x7 to i32
  %v7 = sext i8 %y7 to i32
  %m7 = mul i32 %u7, %v7
  %s8 = add nsw i32 %s7, %m7
  ret i32 %s8
}

; CHECK-LABEL: @any_order(
; CHECK: fadd reassoc <4 x float>
; CHECK: call reassoc float @llvm.vector.reduce.fadd.v4f32(float -0.0
define float @any_order(ptr %a, float %s0) {
  %x.at0 = getelementptr float, ptr %a, i64 0
  %x0 = load float, ptr %x.at0
  %s1 = fadd reassoc ninf float %s0, %x0
  %x.at1 = getelementptr float, ptr %a, i64 1
  %x1 = load float, ptr %x.at1
  %s2 = fadd reassoc ninf float %s1, %x1
  %x.at2 = getelementptr float, ptr %a, i64 2
  %x2 = load float, ptr %x.at2
  %s3 = fadd reassoc ninf float %s2, %x2
  %x.at3 = getelementptr float, ptr %a, i64 3
  %x3 = load float, ptr %x.at3
  %s4 = fadd reassoc ninf float %s3, %x3
  %x.at4 = getelementptr float, ptr %a, i64 4
  %x4 = load float, ptr %x.at4
  %s5 = fadd reassoc ninf float %s4, %x4
  %x.at5 = getelementptr float, ptr %a, i64 5
  %x5 = load float, ptr %x.at5
  %s6 = fadd reassoc ninf float %s5, %x5
  %x.at6 = getelementptr float, ptr %a, i64 6
  %x6 = load float, ptr %x.at6
  %s7 = fadd reassoc ninf float %s6, %x6
  %x.at7 = getelementptr float, ptr %a, i64 7
  %x7 = load float, ptr %x.at7
  %s8 = fadd reassoc ninf float %s7, %x7
  ret float %s8
}

; CHECK-LABEL: @fixed_order(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define float @fixed_order(ptr %a, float %s0) {
  %x.at0 = getelementptr float, ptr %a, i64 0
  %x0 = load float, ptr %x.at0
  %s1 = fadd float %s0, %x0
  %x.at1 = getelementptr float, ptr %a, i64 1
  %x1 = load float, ptr %x.at1
  %s2 = fadd float %s1, %x1
  %x.at2 = getelementptr float, ptr %a, i64 2
  %x2 = load float, ptr %x.at2
  %s3 = fadd float %s2, %x2
  %x.at3 = getelementptr float, ptr %a, i64 3
  %x3 = load float, ptr %x.at3
  %s4 = fadd float %s3, %x3
  %x.at4 = getelementptr float, ptr %a, i64 4
  %x4 = load float, ptr %x.at4
  %s5 = fadd float %s4, %x4
  %x.at5 = getelementptr float, ptr %a, i64 5
  %x5 = load float, ptr %x.at5
  %s6 = fadd float %s5, %x5
  %x.at6 = getelementptr float, ptr %a, i64 6
  %x6 = load float, ptr %x.at6
  %s7 = fadd float %s6, %x6
  %x.at7 = getelementptr float, ptr %a, i64 7
  %x7 = load float, ptr %x.at7
  %s8 = fadd float %s7, %x7
  ret float %s8
}

; The terms of such a sum can still be computed together.
; CHECK-LABEL: @fixed_order_of_products(
; CHECK: fmul <4 x float>
; CHECK: %s1 = fadd float %s0, %m0
; CHECK: %s4 = fadd float %s3, %m3
define float @fixed_order_of_products(ptr %a, ptr %b, float %s0) {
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
  %m0 = fmul float %x0, %y0
  %s1 = fadd float %s0, %m0
  %m1 = fmul float %x1, %y1
  %s2 = fadd float %s1, %m1
  %m2 = fmul float %x2, %y2
  %s3 = fadd float %s2, %m2
  %m3 = fmul float %x3, %y3
  %s4 = fadd float %s3, %m3
  ret float %s4
}

; CHECK-LABEL: @least_number(
; CHECK: @llvm.vector.reduce.fmin.v4f32
define float @least_number(ptr %a, float %s0) {
  %x.at0 = getelementptr float, ptr %a, i64 0
  %x0 = load float, ptr %x.at0
  %s1 = call nnan float @llvm.minnum.f32(float %s0, float %x0)
  %x.at1 = getelementptr float, ptr %a, i64 1
  %x1 = load float, ptr %x.at1
  %s2 = call nnan float @llvm.minnum.f32(float %s1, float %x1)
  %x.at2 = getelementptr float, ptr %a, i64 2
  %x2 = load float, ptr %x.at2
  %s3 = call nnan float @llvm.minnum.f32(float %s2, float %x2)
  %x.at3 = getelementptr float, ptr %a, i64 3
  %x3 = load float, ptr %x.at3
  %s4 = call nnan float @llvm.minnum.f32(float %s3, float %x3)
  %x.at4 = getelementptr float, ptr %a, i64 4
  %x4 = load float, ptr %x.at4
  %s5 = call nnan float @llvm.minnum.f32(float %s4, float %x4)
  %x.at5 = getelementptr float, ptr %a, i64 5
  %x5 = load float, ptr %x.at5
  %s6 = call nnan float @llvm.minnum.f32(float %s5, float %x5)
  %x.at6 = getelementptr float, ptr %a, i64 6
  %x6 = load float, ptr %x.at6
  %s7 = call nnan float @llvm.minnum.f32(float %s6, float %x6)
  %x.at7 = getelementptr float, ptr %a, i64 7
  %x7 = load float, ptr %x.at7
  %s8 = call nnan float @llvm.minnum.f32(float %s7, float %x7)
  ret float %s8
}

; CHECK-LABEL: @least_with_nan(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define float @least_with_nan(ptr %a, float %s0) {
  %x.at0 = getelementptr float, ptr %a, i64 0
  %x0 = load float, ptr %x.at0
  %s1 = call float @llvm.minnum.f32(float %s0, float %x0)
  %x.at1 = getelementptr float, ptr %a, i64 1
  %x1 = load float, ptr %x.at1
  %s2 = call float @llvm.minnum.f32(float %s1, float %x1)
  %x.at2 = getelementptr float, ptr %a, i64 2
  %x2 = load float, ptr %x.at2
  %s3 = call float @llvm.minnum.f32(float %s2, float %x2)
  %x.at3 = getelementptr float, ptr %a, i64 3
  %x3 = load float, ptr %x.at3
  %s4 = call float @llvm.minnum.f32(float %s3, float %x3)
  %x.at4 = getelementptr float, ptr %a, i64 4
  %x4 = load float, ptr %x.at4
  %s5 = call float @llvm.minnum.f32(float %s4, float %x4)
  %x.at5 = getelementptr float, ptr %a, i64 5
  %x5 = load float, ptr %x.at5
  %s6 = call float @llvm.minnum.f32(float %s5, float %x5)
  %x.at6 = getelementptr float, ptr %a, i64 6
  %x6 = load float, ptr %x.at6
  %s7 = call float @llvm.minnum.f32(float %s6, float %x6)
  %x.at7 = getelementptr float, ptr %a, i64 7
  %x7 = load float, ptr %x.at7
  %s8 = call float @llvm.minnum.f32(float %s7, float %x7)
  ret float %s8
}

; A lane after one that fails may be poison.
; CHECK-LABEL: @all_small(
; CHECK: freeze <4 x i1>
; CHECK: @llvm.vector.reduce.and.v4i1
; CHECK: freeze i1 %s0
define i1 @all_small(ptr %a, i1 %s0) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %c0 = icmp slt i32 %x0, 9
  %s1 = select i1 %s0, i1 %c0, i1 false
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %c1 = icmp slt i32 %x1, 9
  %s2 = select i1 %s1, i1 %c1, i1 false
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %c2 = icmp slt i32 %x2, 9
  %s3 = select i1 %s2, i1 %c2, i1 false
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %c3 = icmp slt i32 %x3, 9
  %s4 = select i1 %s3, i1 %c3, i1 false
  ret i1 %s4
}

; A back end makes this one load.
; CHECK-LABEL: @bytes_of_a_number(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define i32 @bytes_of_a_number(ptr %a, i32 %s0) "target-cpu"="x86-64-v3" {
  %x.at0 = getelementptr i8, ptr %a, i64 0
  %x0 = load i8, ptr %x.at0
  %u0 = zext i8 %x0 to i32
  %m0 = shl i32 %u0, 0
  %s1 = or i32 %s0, %m0
  %x.at1 = getelementptr i8, ptr %a, i64 1
  %x1 = load i8, ptr %x.at1
  %u1 = zext i8 %x1 to i32
  %m1 = shl i32 %u1, 8
  %s2 = or i32 %s1, %m1
  %x.at2 = getelementptr i8, ptr %a, i64 2
  %x2 = load i8, ptr %x.at2
  %u2 = zext i8 %x2 to i32
  %m2 = shl i32 %u2, 16
  %s3 = or i32 %s2, %m2
  %x.at3 = getelementptr i8, ptr %a, i64 3
  %x3 = load i8, ptr %x.at3
  %u3 = zext i8 %x3 to i32
  %m3 = shl i32 %u3, 24
  %s4 = or i32 %s3, %m3
  ret i32 %s4
}
