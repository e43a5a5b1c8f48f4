; With noimplicitfloat, work on integers and bytes stays out of the float and vector registers.
; RUN: opt -O2 -S %s | FileCheck %s
; RUN: sed 's/) noimplicitfloat/)/' %s | opt -O2 -S | FileCheck %s --check-prefix=ALLOWED

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @clear_sign(
; CHECK: and i32
; ALLOWED-LABEL: @clear_sign(
; ALLOWED: @llvm.fabs
define float @clear_sign(float %x) noimplicitfloat {
  %bits = bitcast float %x to i32
  %cleared = and i32 %bits, 2147483647
  %result = bitcast i32 %cleared to float
  ret float %result
}

; CHECK-LABEL: @copy_through_slot(
; CHECK-NOT: load <
; CHECK-NOT: load double
; ALLOWED-LABEL: @copy_through_slot(
; ALLOWED: load <4 x i32>
define void @copy_through_slot(ptr %to, ptr %from) noimplicitfloat {
  %vector = alloca <4 x i32>
  %real = alloca double
  call void @llvm.memcpy.p0.p0.i64(ptr %vector, ptr %from, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %real, ptr %to, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %vector, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %from, ptr %real, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @wide_fill(
; CHECK-NOT: x i8>
; ALLOWED-LABEL: @wide_fill(
; ALLOWED: <24 x i8>
define i192 @wide_fill(i8 %byte) noimplicitfloat {
  %slot = alloca [24 x i8]
  call void @llvm.memset.p0.i64(ptr %slot, i8 %byte, i64 24, i1 false)
  %all = load i192, ptr %slot
  ret i192 %all
}

; CHECK-LABEL: @part_of_a_load(
; CHECK-NOT: x i8>
; CHECK: ret i32
; ALLOWED-LABEL: @part_of_a_load(
; ALLOWED: <4 x i8>
define i32 @part_of_a_load(ptr %p, ptr %out) noimplicitfloat {
  %whole = load i32, ptr %p
  %upper = getelementptr i8, ptr %p, i64 2
  %half = load i16, ptr %upper
  store i16 %half, ptr %out
  ret i32 %whole
}
