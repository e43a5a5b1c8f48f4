; RUN: opt -passes=adce -S %s | FileCheck %s

declare void @effect()
declare void @barrier() convergent

; CHECK-LABEL: @nested_arms(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %join
; CHECK-EMPTY:
; CHECK-NEXT: join:
; CHECK-NEXT: call void @effect()
define void @nested_arms(i32 %x, ptr %p) {
entry:
  %c = icmp sgt i32 %x, 0
  br i1 %c, label %choose, label %read
choose:
  switch i32 %x, label %read [ i32 1, label %join
                               i32 2, label %join ]
read:
  %v = load i32, ptr %p
  br label %join
join:
  %unused = phi i32 [ 0, %choose ], [ 0, %choose ], [ %v, %read ]
  call void @effect()
  ret void
}

; The first branch matters only because the second one turns out to.
; CHECK-LABEL: @live_through_a_condition(
; CHECK: br i1 %a
; CHECK: %b = phi
; CHECK: br i1 %b
define void @live_through_a_condition(i1 %a) {
entry:
  br i1 %a, label %arm, label %join
arm:
  br label %join
join:
  %b = phi i1 [ true, %arm ], [ false, %entry ]
  br i1 %b, label %act, label %end
act:
  call void @effect()
  br label %end
end:
  ret void
}

; CHECK-LABEL: @dead_inside_live(
; CHECK: br i1 %outer
; CHECK-NOT: br i1 %inner
; CHECK: phi i32
define i32 @dead_inside_live(i1 %outer, i1 %inner) {
entry:
  br i1 %outer, label %test, label %end
test:
  br i1 %inner, label %arm, label %meet
arm:
  br label %meet
meet:
  br label %end
end:
  %r = phi i32 [ 1, %meet ], [ 2, %entry ]
  ret i32 %r
}

; CHECK-LABEL: @loop_that_may_not_end(
; CHECK: br i1 %enter
; CHECK: br i1 %done
; CHECK: br label %head
define void @loop_that_may_not_end(i1 %enter, i32 %n) {
entry:
  br i1 %enter, label %head, label %end
head:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %done = icmp eq i32 %i, %n
  br i1 %done, label %end, label %latch
latch:
  %next = add i32 %i, 2
  br label %head
end:
  ret void
}

; CHECK-LABEL: @cycle_with_two_entries(
; CHECK: br i1 %a
; CHECK: br i1 %b
; CHECK: br i1 %c
define void @cycle_with_two_entries(i1 %a, i1 %b, i1 %c) {
entry:
  br i1 %a, label %left, label %right
left:
  br i1 %b, label %right, label %end
right:
  br i1 %c, label %left, label %end
end:
  ret void
}

; CHECK-LABEL: @endless(
; CHECK: br i1 %hang
; CHECK-NOT: br i1 %idle
; CHECK: br label %spin
define void @endless(i1 %hang, i1 %idle) {
entry:
  br i1 %hang, label %spin, label %end
spin:
  br i1 %idle, label %arm, label %again
arm:
  br label %again
again:
  br label %spin
end:
  ret void
}

; CHECK-LABEL: @before_a_barrier(
; CHECK: br i1 %c
define void @before_a_barrier(i1 %c) convergent {
entry:
  br i1 %c, label %arm, label %join
arm:
  br label %join
join:
  call void @barrier()
  ret void
}
