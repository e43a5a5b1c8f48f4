; RUN: opt -passes=newgvn -S %s | FileCheck %s

target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: @global_and_shared(
; CHECK: ret i32 1
define i32 @global_and_shared(ptr addrspace(1) %p, ptr addrspace(3) %q) {
  store i32 1, ptr addrspace(1) %p
  store i32 2, ptr addrspace(3) %q
  %v = load i32, ptr addrspace(1) %p
  ret i32 %v
}

; CHECK-LABEL: @global_and_flat(
; CHECK: ret i32 %v
define i32 @global_and_flat(ptr addrspace(1) %p, ptr %q) {
  store i32 1, ptr addrspace(1) %p
  store i32 2, ptr %q
  %v = load i32, ptr addrspace(1) %p
  ret i32 %v
}
