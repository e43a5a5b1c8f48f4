; RUN: opt -passes=loop-idiom -S %s | FileCheck %s

; CHECK-LABEL: @fills(
; CHECK: @llvm.memset.p0.i64(ptr align 4 %{{.*}}, i8 -1,
; CHECK-NOT: store
define void @fills(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 -1, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @unequal_bytes(
; CHECK: store
define void @unequal_bytes(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 1, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @copies(
; CHECK: @llvm.memcpy
; CHECK-NOT: store
define void @copies(ptr noalias %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %q, i64 %i
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  %v = load i32, ptr %from
  store i32 %v, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @may_overlap(
; CHECK: store
define void @may_overlap(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %q, i64 %i
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  %v = load i32, ptr %from
  store i32 %v, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The library takes no pointers into other address spaces.
; CHECK-LABEL: @other_space(
; CHECK: store
define void @other_space(ptr addrspace(256) %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr addrspace(256) %p, i64 %i
  store i32 0, ptr addrspace(256) %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
