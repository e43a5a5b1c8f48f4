; RUN: opt -passes=load-store-vectorizer -S %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @aligned(
; CHECK: load <4 x float>, {{.*}} align 16
; CHECK: store <4 x float> {{.*}} align 16
define void @aligned(ptr addrspace(1) %out, ptr addrspace(1) %a) {
  %from0 = getelementptr float, ptr addrspace(1) %a, i32 0
  %x0 = load float, ptr addrspace(1) %from0, align 16
  %from1 = getelementptr float, ptr addrspace(1) %a, i32 1
  %x1 = load float, ptr addrspace(1) %from1, align 4
  %from2 = getelementptr float, ptr addrspace(1) %a, i32 2
  %x2 = load float, ptr addrspace(1) %from2, align 4
  %from3 = getelementptr float, ptr addrspace(1) %a, i32 3
  %x3 = load float, ptr addrspace(1) %from3, align 4
  %to0 = getelementptr float, ptr addrspace(1) %out, i32 0
  store float %x0, ptr addrspace(1) %to0, align 16
  %to1 = getelementptr float, ptr addrspace(1) %out, i32 1
  store float %x1, ptr addrspace(1) %to1, align 4
  %to2 = getelementptr float, ptr addrspace(1) %out, i32 2
  store float %x2, ptr addrspace(1) %to2, align 4
  %to3 = getelementptr float, ptr addrspace(1) %out, i32 3
  store float %x3, ptr addrspace(1) %to3, align 4
  ret void
}

; CHECK-LABEL: @not_aligned(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @not_aligned(ptr addrspace(1) %out, ptr addrspace(1) %a) {
  %from0 = getelementptr float, ptr addrspace(1) %a, i32 0
  %x0 = load float, ptr addrspace(1) %from0, align 4
  %from1 = getelementptr float, ptr addrspace(1) %a, i32 1
  %x1 = load float, ptr addrspace(1) %from1, align 4
  %from2 = getelementptr float, ptr addrspace(1) %a, i32 2
  %x2 = load float, ptr addrspace(1) %from2, align 4
  %from3 = getelementptr float, ptr addrspace(1) %a, i32 3
  %x3 = load float, ptr addrspace(1) %from3, align 4
  %to0 = getelementptr float, ptr addrspace(1) %out, i32 0
  store float %x0, ptr addrspace(1) %to0, align 4
  %to1 = getelementptr float, ptr addrspace(1) %out, i32 1
  store float %x1, ptr addrspace(1) %to1, align 4
  %to2 = getelementptr float, ptr addrspace(1) %out, i32 2
  store float %x2, ptr addrspace(1) %to2, align 4
  %to3 = getelementptr float, ptr addrspace(1) %out, i32 3
  store float %x3, ptr addrspace(1) %to3, align 4
  ret void
}

; CHECK-LABEL: @store_between(
; CHECK: load <2 x float>
; CHECK: store i8
; CHECK: load <2 x float>
; CHECK: store <4 x float>
define void @store_between(ptr addrspace(1) %out, ptr addrspace(1) %a) {
  %from0 = getelementptr float, ptr addrspace(1) %a, i32 0
  %x0 = load float, ptr addrspace(1) %from0, align 16
  %from1 = getelementptr float, ptr addrspace(1) %a, i32 1
  %x1 = load float, ptr addrspace(1) %from1, align 4
  store i8 0, ptr addrspace(1) %out
  %from2 = getelementptr float, ptr addrspace(1) %a, i32 2
  %x2 = load float, ptr addrspace(1) %from2, align 8
  %from3 = getelementptr float, ptr addrspace(1) %a, i32 3
  %x3 = load float, ptr addrspace(1) %from3, align 4
  %to0 = getelementptr float, ptr addrspace(1) %out, i32 0
  store float %x0, ptr addrspace(1) %to0, align 16
  %to1 = getelementptr float, ptr addrspace(1) %out, i32 1
  store float %x1, ptr addrspace(1) %to1, align 4
  %to2 = getelementptr float, ptr addrspace(1) %out, i32 2
  store float %x2, ptr addrspace(1) %to2, align 4
  %to3 = getelementptr float, ptr addrspace(1) %out, i32 3
  store float %x3, ptr addrspace(1) %to3, align 4
  ret void
}

; CHECK-LABEL: @mixed_types(
; CHECK: load <2 x i32>
; CHECK: bitcast i32 {{.*}} to float
define float @mixed_types(ptr %a) {
  %n = load i32, ptr %a, align 8
  %next = getelementptr i8, ptr %a, i64 4
  %x = load float, ptr %next, align 4
  %y = sitofp i32 %n to float
  %r = fadd float %x, %y
  ret float %r
}

; CHECK-LABEL: @short_vectors(
; CHECK: store <4 x half>
define void @short_vectors(ptr %out, <2 x half> %x, <2 x half> %y) {
  store <2 x half> %x, ptr %out, align 8
  %next = getelementptr i8, ptr %out, i64 4
  store <2 x half> %y, ptr %next, align 4
  ret void
}

; A pointer would lose its provenance in a vector of integers.
; CHECK-LABEL: @pointer_and_integer(
; CHECK-NOT: <2 x
; CHECK: ret void
define void @pointer_and_integer(ptr %out, i64 %n) {
  store i64 %n, ptr %out, align 16
  %next = getelementptr i8, ptr %out, i64 8
  store ptr %out, ptr %next, align 8
  ret void
}
