; Comparisons of counters that hold on every trip, and some that do not.
; RUN: opt -passes=constraint-elimination %s -S | FileCheck %s

declare void @use(i1)

; CHECK-LABEL: @up_to_an_end(
; CHECK: @use(i1 true)
define void @up_to_an_end(i8 %n, i8 %length) {
entry:
  %c1 = icmp ule i8 %n, %length
  br i1 %c1, label %b1, label %out
b1:
  %c2 = icmp ne i8 %n, 0
  br i1 %c2, label %b2, label %out
b2:
  br label %loop
loop:
  %i = phi i8 [ 0, %b2 ], [ %next, %loop ]
  %q1 = icmp ult i8 %i, %length
  call void @use(i1 %q1)
  %next = add i8 %i, 1
  %again = icmp ne i8 %next, %n
  br i1 %again, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @entered_untested(
; CHECK: @use(i1 %q1)
define void @entered_untested(i8 %n, i8 %length) {
entry:
  %c1 = icmp ule i8 %n, %length
  br i1 %c1, label %b1, label %out
b1:
  br label %loop
loop:
  %i = phi i8 [ 0, %b1 ], [ %next, %loop ]
  %q1 = icmp ult i8 %i, %length
  call void @use(i1 %q1)
  %next = add i8 %i, 1
  %again = icmp ne i8 %next, %n
  br i1 %again, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @steps_over_its_end(
; CHECK: @use(i1 %q1)
define void @steps_over_its_end(i8 %n) {
entry:
  %c1 = icmp ugt i8 %n, 1
  br i1 %c1, label %b1, label %out
b1:
  br label %loop
loop:
  %i = phi i8 [ 0, %b1 ], [ %next, %loop ]
  %q1 = icmp ult i8 %i, %n
  call void @use(i1 %q1)
  %next = add i8 %i, 2
  %again = icmp ne i8 %next, %n
  br i1 %again, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @down(
; CHECK: @use(i1 true)
define void @down(i8 %start, i8 %length) {
entry:
  %c1 = icmp slt i8 %start, %length
  br i1 %c1, label %b1, label %out
b1:
  br label %loop
loop:
  %i = phi i8 [ %start, %b1 ], [ %next, %loop ]
  %q1 = icmp slt i8 %i, %length
  call void @use(i1 %q1)
  %next = add nsw i8 %i, -1
  %again = icmp sgt i8 %i, 0
  br i1 %again, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @down_and_may_wrap(
; CHECK: @use(i1 %q1)
define void @down_and_may_wrap(i8 %start, i8 %length) {
entry:
  %c1 = icmp slt i8 %start, %length
  br i1 %c1, label %b1, label %out
b1:
  br label %loop
loop:
  %i = phi i8 [ %start, %b1 ], [ %next, %loop ]
  %q1 = icmp slt i8 %i, %length
  call void @use(i1 %q1)
  %next = add i8 %i, -1
  %again = icmp ne i8 %i, 5
  br i1 %again, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @pointer(
; CHECK: @use(i1 true)
; CHECK: @use(i1 true)
; CHECK: @use(i1 %q3)
define void @pointer(ptr noundef %p, i64 noundef %n) {
entry:
  %c1 = icmp ne i64 %n, 0
  br i1 %c1, label %b1, label %out
b1:
  %end = getelementptr inbounds nuw [3 x i32], ptr %p, i64 %n
  br label %loop
loop:
  %i = phi ptr [ %p, %b1 ], [ %next, %loop ]
  %q1 = icmp ult ptr %i, %end
  call void @use(i1 %q1)
  %q2 = icmp uge ptr %i, %p
  call void @use(i1 %q2)
  %q3 = icmp ugt ptr %i, %p
  call void @use(i1 %q3)
  %next = getelementptr [3 x i32], ptr %i, i64 1
  %again = icmp ne ptr %next, %end
  br i1 %again, label %loop, label %out
out:
  ret void
}

; Nothing has tested the end on the first trip, so its flag says nothing about its operands.
; CHECK-LABEL: @end_may_be_poison(
; CHECK: @use(i1 %q1)
define void @end_may_be_poison(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
entry:
  %left = sub nuw i8 %a, %b
  %end = call i8 @llvm.umin.i8(i8 %left, i8 %c)
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %q1 = icmp uge i8 %a, %b
  call void @use(i1 %q1)
  %next = add i8 %i, 1
  %again = icmp ule i8 %next, %end
  br i1 %again, label %loop, label %out
out:
  ret void
}
