; Pointers with bits besides the address (1), unstable ones (2), and those with external state (3).
; RUN: opt -passes=sroa,instcombine,licm -S %s | FileCheck %s
target datalayout = "e-p1:64:64:64:32-pu2:64:64-pe3:64:64"

; CHECK-LABEL: @equal_bits(
; CHECK: icmp ult i64
define i1 @equal_bits(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %a = ptrtoint ptr addrspace(1) %p to i64
  %b = ptrtoint ptr addrspace(1) %q to i64
  %r = icmp ult i64 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @equal_addresses(
; CHECK: icmp eq ptr addrspace(1)
define i1 @equal_addresses(i64 %a, i64 %b) {
  %p = inttoptr i64 %a to ptr addrspace(1)
  %q = inttoptr i64 %b to ptr addrspace(1)
  %r = icmp eq ptr addrspace(1) %p, %q
  ret i1 %r
}

; CHECK-LABEL: @plain(
; CHECK-NEXT: icmp ult ptr %p, %q
define i1 @plain(ptr %p, ptr %q) {
  %a = ptrtoint ptr %p to i64
  %b = ptrtoint ptr %q to i64
  %r = icmp ult i64 %a, %b
  ret i1 %r
}

declare i1 @collect(i64)

; CHECK-LABEL: @moving(
; CHECK: loop:
; CHECK-NEXT: ptrtoint
define void @moving(ptr addrspace(2) %object) {
entry:
  br label %loop
loop:
  %bits = ptrtoint ptr addrspace(2) %object to i64
  %more = call i1 @collect(i64 %bits)
  br i1 %more, label %loop, label %done
done:
  ret void
}

; These bytes may hold a tagged pointer.
; CHECK-LABEL: @relay(
; CHECK-NOT: store i64
; CHECK: ret void
define void @relay(ptr %to, ptr %from) {
  %held = alloca [8 x i8], align 8
  call void @llvm.memcpy(ptr %held, ptr %from, i64 8, i1 false)
  call void @llvm.memcpy(ptr %to, ptr %held, i64 8, i1 false)
  ret void
}
