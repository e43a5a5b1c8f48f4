; A counter that no address depends on may be poison, so its start says nothing about them.
; RUN: lli -O0 %s && lli -O2 %s && planish run %s

@numbers = constant [4 x i32] [i32 1, i32 2, i32 4, i32 8]

define i32 @from_undef(i64 %row, i64 %count) {
entry:
  br label %loop
loop:
  %other = phi i64 [ undef, %entry ], [ %other.next, %loop ]
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %index = add i64 %i, %row
  %address = getelementptr i32, ptr @numbers, i64 %index
  %number = load i32, ptr %address
  %sum.next = add i32 %sum, %number
  %other.next = add i64 %other, 1
  %i.next = add i64 %i, 1
  %is_done = icmp eq i64 %i.next, %count
  br i1 %is_done, label %exit, label %loop
exit:
  ret i32 %sum.next
}

define i32 @from_overflow(i64 %row, i64 %count, i32 %largest) {
entry:
  %beyond = add nsw i32 %largest, 1
  %start = sext i32 %beyond to i64
  br label %loop
loop:
  %other = phi i64 [ %start, %entry ], [ %other.next, %loop ]
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %index = add i64 %i, %row
  %address = getelementptr i32, ptr @numbers, i64 %index
  %number = load i32, ptr %address
  %sum.next = add i32 %sum, %number
  %other.next = add i64 %other, 1
  %i.next = add i64 %i, 1
  %is_done = icmp eq i64 %i.next, %count
  br i1 %is_done, label %exit, label %loop
exit:
  ret i32 %sum.next
}

define i1 @main() {
  %first = call i32 @from_undef(i64 1, i64 3)
  %second = call i32 @from_overflow(i64 1, i64 2, i32 2147483647)
  %is_first_wrong = icmp ne i32 %first, 14
  %is_second_wrong = icmp ne i32 %second, 6
  %is_wrong = or i1 %is_first_wrong, %is_second_wrong
  ret i1 %is_wrong
}
