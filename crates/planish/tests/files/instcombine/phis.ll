; Phis lose what all their entries share, and the bits that nothing tests.
; RUN: opt -passes=instcombine -S %s -o %t
; RUN: FileCheck %s < %t
; RUN: opt -passes=instcombine -S < %t | tail -n +2 | diff - <(tail -n +2 %t)

target datalayout = "e-i64:64-n8:16:32:64"

; CHECK-LABEL: @common_operation(
; CHECK: phi i32 [ %x, %left ], [ %y, %right ]
; CHECK-NEXT: %r = mul i32
define i32 @common_operation(i1 %c, i32 %x, i32 %y) {
  br i1 %c, label %left, label %right
left:
  %a = mul i32 %x, 3
  br label %join
right:
  %b = mul i32 %y, 3
  br label %join
join:
  %r = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %r
}

; CHECK-LABEL: @two_values(
; CHECK-NOT: phi
; CHECK: switch i1 %c, label %exit
; CHECK-NEXT: i1 false, label %more
define void @two_values(i1 %c) {
  br i1 %c, label %left, label %right
left:
  call void @use()
  br label %join
right:
  br label %join
join:
  %way = phi i32 [ 7, %left ], [ 0, %right ]
  switch i32 %way, label %exit [ i32 0, label %more ]
more:
  call void @use()
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: @two_values_that_are_read(
; CHECK: %way = phi i32
define i32 @two_values_that_are_read(i1 %c) {
  br i1 %c, label %left, label %right
left:
  call void @use()
  br label %join
right:
  br label %join
join:
  %way = phi i32 [ 7, %left ], [ 0, %right ]
  %zero = icmp eq i32 %way, 0
  store i1 %zero, ptr @global
  ret i32 %way
}

; CHECK-LABEL: @flag_around_a_loop(
; CHECK: %flag = phi i1
; CHECK: %next = phi i1
; CHECK: ret i1 %next
define i1 @flag_around_a_loop(i1 %c) {
entry:
  br label %loop
loop:
  %flag = phi i8 [ 0, %entry ], [ %next, %latch ]
  %d = call i1 @test()
  br i1 %d, label %set, label %latch
set:
  br label %latch
latch:
  %next = phi i8 [ 1, %set ], [ %flag, %loop ]
  br i1 %c, label %loop, label %exit
exit:
  %r = trunc i8 %next to i1
  ret i1 %r
}

; CHECK-LABEL: @members_travel_together(
; CHECK: join:
; CHECK-NEXT: phi { ptr, i32 }
; CHECK: %r = phi { ptr, i32 }
; CHECK-NEXT: ret { ptr, i32 } %r
define { ptr, i32 } @members_travel_together(i1 %c, i1 %d, { ptr, i32 } %x, { ptr, i32 } %y, { ptr, i32 } %z) {
entry:
  %x0 = extractvalue { ptr, i32 } %x, 0
  %x1 = extractvalue { ptr, i32 } %x, 1
  %y0 = extractvalue { ptr, i32 } %y, 0
  %y1 = extractvalue { ptr, i32 } %y, 1
  %z0 = extractvalue { ptr, i32 } %z, 0
  %z1 = extractvalue { ptr, i32 } %z, 1
  store ptr %x0, ptr @global
  store volatile i32 %x1, ptr @global
  br i1 %d, label %top, label %exit
top:
  br i1 %c, label %left, label %right
left:
  call void @use()
  br label %join
right:
  br label %join
join:
  %a = phi ptr [ %x0, %left ], [ %y0, %right ]
  %b = phi i32 [ %x1, %left ], [ %y1, %right ]
  br label %exit
exit:
  %p = phi ptr [ %a, %join ], [ %z0, %entry ]
  %n = phi i32 [ %b, %join ], [ %z1, %entry ]
  %half = insertvalue { ptr, i32 } poison, ptr %p, 0
  %r = insertvalue { ptr, i32 } %half, i32 %n, 1
  ret { ptr, i32 } %r
}

; CHECK-LABEL: @sunk(
; CHECK: then:
; CHECK-NEXT: %square = mul
define i32 @sunk(i1 %c, i32 %x) {
  %square = mul i32 %x, %x
  br i1 %c, label %then, label %else
then:
  ret i32 %square
else:
  ret i32 0
}

; CHECK-LABEL: @never_taken(
; CHECK-NOT: call
; CHECK: ret i32 %x
define i32 @never_taken(i32 %x) {
entry:
  br i1 true, label %join, label %dead
dead:
  call void @use()
  br label %join
join:
  %r = phi i32 [ %x, %entry ], [ 1, %dead ]
  ret i32 %r
}

@global = external global ptr
declare void @use()
declare i1 @test()
