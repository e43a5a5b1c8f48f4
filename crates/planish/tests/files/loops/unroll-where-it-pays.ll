; Without a pragma, a loop is unrolled only if its test and its branch are what it waits for.
; RUN: opt -passes=loop-unroll -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @sum(
; CHECK-COUNT-5: load i64
define i64 @sum(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i64 [ 0, %entry ], [ %new, %loop ]
  %at = getelementptr inbounds i64, ptr %a, i64 %i
  %x = load i64, ptr %at
  %new = add i64 %old, %x
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %new
}

; Each trip waits for the product of the one before.
; CHECK-LABEL: @product(
; CHECK: load i64
; CHECK-NOT: load
define i64 @product(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i64 [ 1, %entry ], [ %new, %loop ]
  %at = getelementptr inbounds i64, ptr %a, i64 %i
  %x = load i64, ptr %at
  %new = mul i64 %old, %x
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %new
}

; The same, through memory.
; CHECK-LABEL: @total_in_memory(
; CHECK: store i64
; CHECK-NOT: store
define void @total_in_memory(ptr %total, ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i64, ptr %a, i64 %i
  %x = load i64, ptr %at
  %old = load i64, ptr %total
  %new = add i64 %old, %x
  store i64 %new, ptr %total
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Counting these trips would take longer than most such loops run.
; CHECK-LABEL: @in_chunks(
; CHECK: store <16 x i8>
; CHECK-NOT: store
define void @in_chunks(ptr %start, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %start, %entry ], [ %next, %loop ]
  store <16 x i8> zeroinitializer, ptr %at, align 1
  %next = getelementptr inbounds nuw i8, ptr %at, i64 16
  %again = icmp ult ptr %next, %end
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
