; An operation that some paths have done already is done on the others, and not again after them.
; RUN: opt -passes=gvn %s -S | FileCheck %s
; RUN: opt -passes=newgvn %s -S | FileCheck %s --check-prefix=FULL

declare void @use(i32)
declare void @may_not_return()

; FULL-NOT: .pre

; CHECK-LABEL: @through_a_phi(
; CHECK: %x = mul i32 %p, %q
; CHECK: b:
; CHECK-NEXT: %y.pre = mul i32 %r, %q
; CHECK: join:
; CHECK-NEXT: %y = phi i32
; CHECK-NEXT: %sum = add i32 %y, %y
define i32 @through_a_phi(i1 %c, i32 %p, i32 %q, i32 %r) {
  br i1 %c, label %a, label %b
a:
  %x = mul nsw i32 %p, %q
  call void @use(i32 %x)
  br label %join
b:
  br label %join
join:
  %s = phi i32 [ %p, %a ], [ %r, %b ]
  %y = mul nuw i32 %s, %q
  %again = mul i32 %s, %q
  %sum = add i32 %y, %again
  ret i32 %sum
}

; CHECK-LABEL: @before_the_branch(
; CHECK-NEXT: %x = mul i32 %p, %q
; CHECK-NEXT: br i1 %c
; CHECK: ret i32 %x
define i32 @before_the_branch(i1 %c, i32 %p, i32 %q) {
  br i1 %c, label %then, label %join
then:
  %x = mul nsw i32 %p, %q
  call void @use(i32 %x)
  br label %join
join:
  %y = mul i32 %p, %q
  ret i32 %y
}

; CHECK-LABEL: @division_may_not_run(
; CHECK: call void @may_not_return()
; CHECK-NEXT: %y = udiv
define i32 @division_may_not_run(i1 %c, i32 %p, i32 %q) {
  br i1 %c, label %a, label %b
a:
  %x = udiv i32 %p, %q
  call void @use(i32 %x)
  br label %join
b:
  br label %join
join:
  call void @may_not_return()
  %y = udiv i32 %p, %q
  ret i32 %y
}

; The path that leaves early would get longer.
; CHECK-LABEL: @another_way_out(
; CHECK: join:
; CHECK-NEXT: %y = mul
define i32 @another_way_out(i1 %c, i1 %d, i32 %p, i32 %q) {
  br i1 %c, label %a, label %b
a:
  %x = mul i32 %p, %q
  call void @use(i32 %x)
  br label %join
b:
  br i1 %d, label %join, label %out
join:
  %y = mul i32 %p, %q
  ret i32 %y
out:
  ret i32 0
}
