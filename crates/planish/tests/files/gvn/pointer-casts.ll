; RUN: opt -passes=early-cse -S %s | FileCheck %s
; RUN: opt -passes=gvn -S %s | FileCheck %s

; Space 1 is unstable, 2 has external state, 3 has bits besides the address, and 4 is narrow.
target datalayout = "e-pu1:64:64-pe2:128:128:128:64-p3:128:128:128:32-p4:32:32"

declare void @collect()

; CHECK-LABEL: @number_and_back(
; CHECK-NEXT: ret i64 %n
define i64 @number_and_back(i64 %n) {
  %p = inttoptr i64 %n to ptr
  %m = ptrtoint ptr %p to i64
  ret i64 %m
}

; CHECK-LABEL: @wide_pointer_keeps_every_bit(
; CHECK-NEXT: ret i128 %n
define i128 @wide_pointer_keeps_every_bit(i128 %n) {
  %p = inttoptr i128 %n to ptr addrspace(3)
  %m = ptrtoint ptr addrspace(3) %p to i128
  ret i128 %m
}

; CHECK-LABEL: @narrow_pointer_loses_bits(
; CHECK: ret i64 %m
define i64 @narrow_pointer_loses_bits(i64 %n) {
  %p = inttoptr i64 %n to ptr addrspace(4)
  %m = ptrtoint ptr addrspace(4) %p to i64
  ret i64 %m
}

; CHECK-LABEL: @object_may_have_moved(
; CHECK: ret i64 %m
define i64 @object_may_have_moved(i64 %n) {
  %p = inttoptr i64 %n to ptr addrspace(1)
  call void @collect()
  %m = ptrtoint ptr addrspace(1) %p to i64
  ret i64 %m
}

; CHECK-LABEL: @two_looks_at_an_unstable_pointer(
; CHECK: %moved = sub i64 %after, %before
define i64 @two_looks_at_an_unstable_pointer(ptr addrspace(1) %p) {
  %before = ptrtoint ptr addrspace(1) %p to i64
  call void @collect()
  %after = ptrtoint ptr addrspace(1) %p to i64
  %moved = sub i64 %after, %before
  ret i64 %moved
}

; CHECK-LABEL: @two_looks_at_a_capability(
; CHECK: ret i128 0
define i128 @two_looks_at_a_capability(ptr addrspace(2) %p) {
  %before = ptrtoint ptr addrspace(2) %p to i128
  call void @collect()
  %after = ptrtoint ptr addrspace(2) %p to i128
  %moved = sub i128 %after, %before
  ret i128 %moved
}

; CHECK-LABEL: @capability_from_a_number(
; CHECK: ret i128 %m
define i128 @capability_from_a_number(i128 %n) {
  %p = inttoptr i128 %n to ptr addrspace(2)
  %m = ptrtoint ptr addrspace(2) %p to i128
  ret i128 %m
}

; The result may point into another object than %p does.
; CHECK-LABEL: @pointer_and_back(
; CHECK: ret ptr %q
define ptr @pointer_and_back(ptr %p) {
  %n = ptrtoint ptr %p to i64
  %q = inttoptr i64 %n to ptr
  ret ptr %q
}

; CHECK-LABEL: @through_a_wider_space(
; CHECK-NEXT: ret ptr addrspace(4) %p
define ptr addrspace(4) @through_a_wider_space(ptr addrspace(4) %p) {
  %wide = addrspacecast ptr addrspace(4) %p to ptr
  %q = addrspacecast ptr %wide to ptr addrspace(4)
  ret ptr addrspace(4) %q
}

; CHECK-LABEL: @through_a_narrower_space(
; CHECK: %survives = icmp eq ptr %q, %p
define i1 @through_a_narrower_space(ptr %p) {
  %narrow = addrspacecast ptr %p to ptr addrspace(4)
  %q = addrspacecast ptr addrspace(4) %narrow to ptr
  %survives = icmp eq ptr %q, %p
  ret i1 %survives
}
