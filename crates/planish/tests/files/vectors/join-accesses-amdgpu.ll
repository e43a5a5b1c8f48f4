; RUN: opt -passes=load-store-vectorizer -S %s | FileCheck %s

target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: @global(
; CHECK: load <4 x float>
; CHECK: store <4 x float>
define void @global(ptr addrspace(1) %out, ptr addrspace(1) %a) {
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

; CHECK-LABEL: @three_words(
; CHECK: load <3 x float>
; CHECK: store <3 x float>
define void @three_words(ptr addrspace(1) %out, ptr addrspace(1) %a) {
  %from0 = getelementptr float, ptr addrspace(1) %a, i32 0
  %x0 = load float, ptr addrspace(1) %from0, align 4
  %from1 = getelementptr float, ptr addrspace(1) %a, i32 1
  %x1 = load float, ptr addrspace(1) %from1, align 4
  %from2 = getelementptr float, ptr addrspace(1) %a, i32 2
  %x2 = load float, ptr addrspace(1) %from2, align 4
  %to0 = getelementptr float, ptr addrspace(1) %out, i32 0
  store float %x0, ptr addrspace(1) %to0, align 4
  %to1 = getelementptr float, ptr addrspace(1) %out, i32 1
  store float %x1, ptr addrspace(1) %to1, align 4
  %to2 = getelementptr float, ptr addrspace(1) %out, i32 2
  store float %x2, ptr addrspace(1) %to2, align 4
  ret void
}

; CHECK-LABEL: @shared(
; CHECK-COUNT-2: load <2 x float>
define void @shared(ptr addrspace(3) %out, ptr addrspace(3) %a) {
  %from0 = getelementptr float, ptr addrspace(3) %a, i32 0
  %x0 = load float, ptr addrspace(3) %from0, align 4
  %from1 = getelementptr float, ptr addrspace(3) %a, i32 1
  %x1 = load float, ptr addrspace(3) %from1, align 4
  %from2 = getelementptr float, ptr addrspace(3) %a, i32 2
  %x2 = load float, ptr addrspace(3) %from2, align 4
  %from3 = getelementptr float, ptr addrspace(3) %a, i32 3
  %x3 = load float, ptr addrspace(3) %from3, align 4
  %to0 = getelementptr float, ptr addrspace(3) %out, i32 0
  store float %x0, ptr addrspace(3) %to0, align 4
  %to1 = getelementptr float, ptr addrspace(3) %out, i32 1
  store float %x1, ptr addrspace(3) %to1, align 4
  %to2 = getelementptr float, ptr addrspace(3) %out, i32 2
  store float %x2, ptr addrspace(3) %to2, align 4
  %to3 = getelementptr float, ptr addrspace(3) %out, i32 3
  store float %x3, ptr addrspace(3) %to3, align 4
  ret void
}

; CHECK-LABEL: @private(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @private(ptr addrspace(5) %out, ptr addrspace(5) %a) {
  %from0 = getelementptr float, ptr addrspace(5) %a, i32 0
  %x0 = load float, ptr addrspace(5) %from0, align 16
  %from1 = getelementptr float, ptr addrspace(5) %a, i32 1
  %x1 = load float, ptr addrspace(5) %from1, align 4
  %from2 = getelementptr float, ptr addrspace(5) %a, i32 2
  %x2 = load float, ptr addrspace(5) %from2, align 4
  %from3 = getelementptr float, ptr addrspace(5) %a, i32 3
  %x3 = load float, ptr addrspace(5) %from3, align 4
  %to0 = getelementptr float, ptr addrspace(5) %out, i32 0
  store float %x0, ptr addrspace(5) %to0, align 16
  %to1 = getelementptr float, ptr addrspace(5) %out, i32 1
  store float %x1, ptr addrspace(5) %to1, align 4
  %to2 = getelementptr float, ptr addrspace(5) %out, i32 2
  store float %x2, ptr addrspace(5) %to2, align 4
  %to3 = getelementptr float, ptr addrspace(5) %out, i32 3
  store float %x3, ptr addrspace(5) %to3, align 4
  ret void
}
