; A pointer that equals null is null only where nothing can lie at that address.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

target datalayout = "p2:64:64:64:32"

; CHECK-LABEL: @plain(
; CHECK: select i1 %is.null, ptr null, ptr %q
define ptr @plain(ptr %p, ptr %q) {
  %is.null = icmp eq ptr %p, null
  %r = select i1 %is.null, ptr %p, ptr %q
  ret ptr %r
}

; CHECK-LABEL: @shared_memory(
; CHECK: select i1 %is.null, ptr addrspace(3) %p, ptr addrspace(3) %q
define ptr addrspace(3) @shared_memory(ptr addrspace(3) %p, ptr addrspace(3) %q) {
  %is.null = icmp eq ptr addrspace(3) %p, null
  %r = select i1 %is.null, ptr addrspace(3) %p, ptr addrspace(3) %q
  ret ptr addrspace(3) %r
}

; The comparison reads the low 32 bits, which are the address.
; CHECK-LABEL: @bits_above_the_address(
; CHECK: %bits = ptrtoint ptr addrspace(2) %p to i64
; CHECK-NEXT: ret i64 %bits
define i64 @bits_above_the_address(ptr addrspace(2) %p) {
  %is.null = icmp eq ptr addrspace(2) %p, null
  br i1 %is.null, label %null, label %other
null:
  %bits = ptrtoint ptr addrspace(2) %p to i64
  ret i64 %bits
other:
  ret i64 1
}

; CHECK-LABEL: @load_of_no_bytes(
; CHECK: %is.null = icmp eq ptr %p, null
define i1 @load_of_no_bytes(ptr %p, ptr %out) {
  %nothing = load [0 x i8], ptr %p
  call void @use([0 x i8] %nothing)
  %is.null = icmp eq ptr %p, null
  ret i1 %is.null
}

declare void @use([0 x i8])
