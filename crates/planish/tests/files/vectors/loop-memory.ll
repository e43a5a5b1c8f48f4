; RUN: opt -passes=loop-vectorize -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @apart(
; CHECK-NOT: ptrto
; CHECK: load <4 x i32>
; CHECK: store <4 x i32>
; CHECK: store i32 %y
define void @apart(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The distance between the arrays is tested first.
; CHECK-LABEL: @may_overlap(
; CHECK: ptrto
; CHECK: icmp ugt
; CHECK: store <4 x i32>
define void @may_overlap(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @needs_last_trip(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define void @needs_last_trip(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %later = add nuw nsw i64 %i, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %later
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Four trips may run together, but not eight. Each vector is kept for the next trip.
; CHECK-LABEL: @needs_fourth_last_trip(
; CHECK: phi <4 x i32>
; CHECK-NOT: load <
; CHECK: store <4 x i32>
; CHECK-NOT: store <
define void @needs_fourth_last_trip(ptr %a, i64 %n) "target-cpu"="x86-64-v3" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %later = add nuw nsw i64 %i, 4
  %y.to = getelementptr inbounds i32, ptr %a, i64 %later
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @reversed(
; CHECK: load <4 x i32>
; CHECK: <i32 3, i32 2, i32 1, i32 0>
; CHECK: store <4 x i32>
define void @reversed(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %back = sub nsw i64 %n, %i
  %x.at = getelementptr inbounds i32, ptr %b, i64 %back
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @pairs(
; CHECK: load <8 x float>
; CHECK: <i32 0, i32 2, i32 4, i32 6>
; CHECK: <i32 1, i32 3, i32 5, i32 7>
; CHECK: fmul <4 x float>
define void @pairs(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %even = shl nuw nsw i64 %i, 1
  %odd = add nuw nsw i64 %even, 1
  %x.at = getelementptr inbounds float, ptr %b, i64 %even
  %x = load float, ptr %x.at
  %y.at = getelementptr inbounds float, ptr %b, i64 %odd
  %y = load float, ptr %y.at
  %z = fmul float %x, %y
  %z.to = getelementptr inbounds float, ptr %a, i64 %i
  store float %z, ptr %z.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @stride_is_mostly_one(
; CHECK: icmp eq i64 %stride, 1
; CHECK: store <4 x i32>
define void @stride_is_mostly_one(ptr noalias %a, ptr noalias %b, i64 %stride, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %index = mul nsw i64 %i, %stride
  %x.at = getelementptr inbounds i32, ptr %b, i64 %index
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @masked_store(
; CHECK: @llvm.masked.store.v8i32
define void @masked_store(ptr noalias %a, ptr noalias %b, i64 %n) "target-cpu"="x86-64-v3" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %wanted = icmp sgt i32 %x, 0
  br i1 %wanted, label %copy, label %latch
copy:
  %x.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %x, ptr %x.to
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; SSE2 has none, and a whole store would write what another thread may own.
; CHECK-LABEL: @no_masked_store(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define void @no_masked_store(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %wanted = icmp sgt i32 %x, 0
  br i1 %wanted, label %copy, label %latch
copy:
  %x.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %x, ptr %x.to
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @bytes_stay_narrow(
; CHECK: add <16 x i8>
; CHECK: store <16 x i8>
define void @bytes_stay_narrow(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %b, i64 %i
  %x = load i8, ptr %x.at
  %wide = zext i8 %x to i32
  %sum = add nuw nsw i32 %wide, 7
  %y = trunc i32 %sum to i8
  %y.to = getelementptr inbounds i8, ptr %a, i64 %i
  store i8 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The store may change the pointer that it goes through, so that is tested first.
; CHECK-LABEL: @base_in_memory(
; CHECK: ptrto
; CHECK: store <16 x i8>
define void @base_in_memory(ptr %vector, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = load ptr, ptr %vector
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %y = xor i8 %x, 1
  %y.to = getelementptr inbounds i8, ptr %a, i64 %i
  store i8 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Two lanes may count in the same bin.
; CHECK-LABEL: @histogram(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define void @histogram(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i8, ptr %b, i64 %i
  %x = load i8, ptr %x.at
  %bin = zext i8 %x to i64
  %old.at = getelementptr inbounds i32, ptr %a, i64 %bin
  %old = load i32, ptr %old.at
  %new = add i32 %old, 1
  store i32 %new, ptr %old.at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @volatile(
; CHECK-NOT: <{{[0-9]+}} x
; CHECK: ret
define void @volatile(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load volatile i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
