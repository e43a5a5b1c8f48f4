; RUN: opt -passes=licm -S %s | FileCheck %s

declare ptr @same(ptr) memory(none) nounwind willreturn

; The first load makes alias analysis note that the slot escapes in the loop. Once the call is
; hoisted, it escapes before the loop, and the store may still write to it.
; CHECK-LABEL: @escape_is_hoisted(
; CHECK: call ptr @same(
; CHECK: loop:
; CHECK: load i32, ptr %slot
define i32 @escape_is_hoisted(i32 %n) {
entry:
  %slot = alloca [2 x i32]
  %second = getelementptr i8, ptr %slot, i64 4
  store i32 0, ptr %slot
  store i32 0, ptr %second
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %other = load i32, ptr %second
  %hidden = call ptr @same(ptr %slot)
  %count = load i32, ptr %slot
  %counted = add i32 %count, 1
  store i32 %counted, ptr %hidden
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %sum = add i32 %other, %count
  ret i32 %sum
}
