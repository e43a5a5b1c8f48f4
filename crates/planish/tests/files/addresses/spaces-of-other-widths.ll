; RUN: opt -passes='infer-address-spaces<flat=0>' -S %s | FileCheck %s
; A pointer's twin wraps its offsets at the width of its own space.
target datalayout = "e-p:32:32-p1:64:64-p2:16:16"

; The flat offset may wrap round into the object, and the wider one would not.
; CHECK-LABEL: @wider(
; CHECK: load i32, ptr %wraps
; CHECK: load i32, ptr addrspace(1) %stays
define i32 @wider(ptr addrspace(1) %p, i32 %i) {
  %flat = addrspacecast ptr addrspace(1) %p to ptr
  %wraps = getelementptr i32, ptr %flat, i32 %i
  %first = load i32, ptr %wraps
  %stays = getelementptr inbounds i32, ptr %flat, i32 %i
  %second = load i32, ptr %stays
  %sum = add i32 %first, %second
  ret i32 %sum
}

; In a small space, even a short step from a valid address may leave it.
; CHECK-LABEL: @narrower(
; CHECK: load i8, ptr addrspace(2)
; CHECK: icmp eq ptr %far, %flat
define i1 @narrower(ptr addrspace(2) %p, ptr %out) {
  %flat = addrspacecast ptr addrspace(2) %p to ptr
  %byte = load i8, ptr %flat
  store i8 %byte, ptr %out
  %far = getelementptr i8, ptr %flat, i32 60000
  %same = icmp eq ptr %far, %flat
  ret i1 %same
}

; Any index is in bounds if the elements have no size, but `inbounds` forbids truncating it.
; CHECK-LABEL: @empty_elements(
; CHECK: getelementptr {}, ptr addrspace(2) %p, i32 %i
define i8 @empty_elements(ptr addrspace(2) %p, i32 %i) {
  %flat = addrspacecast ptr addrspace(2) %p to ptr
  %q = getelementptr inbounds {}, ptr %flat, i32 %i
  %byte = load i8, ptr %q
  ret i8 %byte
}
