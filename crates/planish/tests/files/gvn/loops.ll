; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @twin_counters(
; CHECK: %i.next = add i32 %i, 1
; CHECK-NOT: %j
; CHECK: call void @use(i32 %i, i32 %i)
define void @twin_counters() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %i.next = add nsw i32 %i, 1
  %j.next = add i32 %j, 1
  call void @use(i32 %i, i32 %j)
  br label %loop
}

; CHECK-LABEL: @other_steps(
; CHECK: call void @use(i32 %i, i32 %j)
define void @other_steps() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %i.next = add i32 %i, 1
  %j.next = add i32 %j, 2
  call void @use(i32 %i, i32 %j)
  br label %loop
}

; They agree on the first trip only.
; CHECK-LABEL: @square_and_double(
; CHECK: call void @use(i32 %i, i32 %j)
define void @square_and_double() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 2, %entry ], [ %i.next, %loop ]
  %j = phi i32 [ 2, %entry ], [ %j.next, %loop ]
  %i.next = mul i32 %i, %i
  %j.next = mul i32 %j, 2
  call void @use(i32 %i, i32 %j)
  br label %loop
}

; CHECK-LABEL: @flag_that_is_never_set(
; CHECK-NOT: @use
; CHECK: ret i32 0
define i32 @flag_that_is_never_set() {
entry:
  br label %loop
loop:
  %flag = phi i32 [ 0, %entry ], [ %flag.next, %latch ]
  %is_set = icmp ne i32 %flag, 0
  br i1 %is_set, label %set, label %latch
set:
  call void @use()
  br label %latch
latch:
  %flag.next = phi i32 [ 5, %set ], [ %flag, %loop ]
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret i32 %flag.next
}

; CHECK-LABEL: @two_ways_in(
; CHECK: ret i32 %x
define i32 @two_ways_in(i32 %x, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = phi i32 [ %x, %entry ], [ %b, %right ]
  br label %right
right:
  %b = phi i32 [ %x, %entry ], [ %a, %left ]
  %again = call i1 @more()
  br i1 %again, label %left, label %done
done:
  ret i32 %b
}

declare void @use(...)
declare i1 @more()
