; RUN: opt -passes=simplifycfg -S %s | FileCheck %s

declare void @first()
declare void @second()

; CHECK-LABEL: @short_arm(
; CHECK: select i1 %c, i32 %sum, i32 %a
define i32 @short_arm(i1 %c, i32 %a) {
entry:
  br i1 %c, label %then, label %join
then:
  %sum = add i32 %a, 1
  br label %join
join:
  %r = phi i32 [ %sum, %then ], [ %a, %entry ]
  ret i32 %r
}

; CHECK-LABEL: @arm_may_trap(
; CHECK: br i1 %c
define i32 @arm_may_trap(i1 %c, i32 %a) {
entry:
  br i1 %c, label %then, label %join
then:
  %quotient = udiv i32 7, %a
  br label %join
join:
  %r = phi i32 [ %quotient, %then ], [ %a, %entry ]
  ret i32 %r
}

; CHECK-LABEL: @equal_arms(
; CHECK-NEXT: zext i8 %x
; CHECK-NEXT: store
; CHECK-NEXT: ret void
define void @equal_arms(i1 %c, i8 %x, ptr %p) {
  br i1 %c, label %yes, label %no
yes:
  %a = zext nneg i8 %x to i32
  store i32 %a, ptr %p
  ret void
no:
  %b = zext i8 %x to i32
  store i32 %b, ptr %p
  ret void
}

; CHECK-LABEL: @chain_of_comparisons(
; CHECK-NEXT: switch i8 %x
; CHECK-NEXT: i8 1, label %one
; CHECK-NEXT: i8 7, label %seven
define void @chain_of_comparisons(i8 %x) {
  %is_one = icmp eq i8 %x, 1
  br i1 %is_one, label %one, label %next
next:
  %is_seven = icmp eq i8 %x, 7
  br i1 %is_seven, label %seven, label %end
one:
  call void @first()
  br label %end
seven:
  call void @second()
  br label %end
end:
  ret void
}

; CHECK-LABEL: @store_after_store(
; CHECK: select i1 %c, i8 2, i8 1
define void @store_after_store(i1 %c, ptr %p) {
  store i8 1, ptr %p
  br i1 %c, label %then, label %end
then:
  store i8 2, ptr %p
  br label %end
end:
  ret void
}

; Another thread may be reading, or the memory may be constant.
; CHECK-LABEL: @store_after_load(
; CHECK: br i1 %c
define i8 @store_after_load(i1 %c, ptr %p) {
  %old = load i8, ptr %p
  br i1 %c, label %then, label %end
then:
  store i8 2, ptr %p
  br label %end
end:
  ret i8 %old
}
