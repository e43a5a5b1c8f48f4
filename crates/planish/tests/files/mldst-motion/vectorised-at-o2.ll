; Once the arms have no accesses, they become a select, and their loop is vectorised.
; RUN: opt -O2 %s -S | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK: select <{{[0-9]+}} x i1>
; CHECK: store <{{[0-9]+}} x i32>
define void @fold(ptr noalias %from, ptr noalias %to, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %source = getelementptr inbounds i32, ptr %from, i64 %i
  %x = load i32, ptr %source
  %large = icmp sgt i32 %x, 100
  br i1 %large, label %a, label %b
a:
  %half = ashr i32 %x, 1
  %p = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %half, ptr %p
  br label %latch
b:
  %more = add i32 %x, 7
  %q = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %more, ptr %q
  br label %latch
latch:
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
