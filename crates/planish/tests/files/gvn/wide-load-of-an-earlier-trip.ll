; RUN: opt -passes=gvn -S %s | FileCheck %s

; %wide is known not to be poison only on the trip that leaves. %low reads what it read on the trip
; before, where its upper bytes may have been poison.
; CHECK-LABEL: @checked_on_the_last_trip(
; CHECK-NOT: trunc
; CHECK: %low = load i32
define i32 @checked_on_the_last_trip(ptr %start, ptr %end) {
entry:
  store i32 0, ptr %start
  br label %loop
loop:
  %previous = phi ptr [ %start, %entry ], [ %p, %loop ]
  %p = getelementptr i8, ptr %previous, i64 8
  %wide = load i64, ptr %p
  %is_done = icmp eq ptr %p, %end
  br i1 %is_done, label %test, label %loop
test:
  %is_zero = icmp eq i64 %wide, 0
  br i1 %is_zero, label %exit, label %other
exit:
  %low = load i32, ptr %previous
  ret i32 %low
other:
  ret i32 1
}
