; RUN: opt -passes=gvn -S %s | FileCheck %s

; CHECK-LABEL: @on_all_paths(
; CHECK: %v = phi i32 [ 1, %then ], [ 2, %else ]
define i32 @on_all_paths(ptr %p, i1 %c) {
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p
  br label %join
else:
  store i32 2, ptr %p
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @on_a_critical_edge(
; CHECK: entry.edge:
; CHECK-NEXT: %v.pre = load i32, ptr %p
; CHECK: join:
; CHECK-NEXT: %v = phi
define i32 @on_a_critical_edge(ptr %p, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr %p
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @before_the_branch(
; CHECK-NEXT: entry:
; CHECK-NEXT: %v.pre = load i32, ptr %p
; CHECK-NOT: load
; CHECK: ret
define i32 @before_the_branch(ptr %p, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}

; The call may never return, and %p may be null.
; CHECK-LABEL: @not_sure_to_run(
; CHECK: %v = load i32
define i32 @not_sure_to_run(ptr %p, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr %p
  br label %join
join:
  call void @check() memory(none)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @from_the_last_trip(
; CHECK: %v.pre = load i32, ptr %start
; CHECK: %v = phi i32 [ %v.pre, %entry ], [ %twice, %loop ]
define void @from_the_last_trip(ptr %start) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %twice = add i32 %v, %v
  %next = getelementptr i32, ptr %p, i64 1
  store i32 %twice, ptr %next
  br label %loop
}

declare void @check()
