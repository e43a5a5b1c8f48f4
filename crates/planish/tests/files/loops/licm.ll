; RUN: opt -passes=licm -S %s | FileCheck %s

declare void @use(i32) memory(inaccessiblemem: readwrite) nounwind willreturn
declare void @may_throw() memory(inaccessiblemem: readwrite)

; CHECK-LABEL: @hoists(
; CHECK: udiv
; CHECK: loop:
define void @hoists(ptr %p, i32 %a, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %q = udiv i32 %v, %a
  call void @use(i32 %q)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @may_not_get_there(
; CHECK: loop:
; CHECK: load
; CHECK: udiv
define void @may_not_get_there(ptr %p, i32 %a, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  call void @may_throw()
  %v = load i32, ptr %p
  %q = udiv i32 7, %a
  call void @use(i32 %q)
  call void @use(i32 %v)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @promotes(
; CHECK: load
; CHECK: loop:
; CHECK-NOT: ptr %p
; CHECK: exit:
; CHECK-NEXT: store i8 %sum, ptr %p
define void @promotes(ptr %p, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %v = load i8, ptr %p
  %sum = add i8 %v, %i
  store i8 %sum, ptr %p
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @may_alias(
; CHECK: loop:
; CHECK: load
; CHECK: store
; CHECK: store
; CHECK: exit:
define void @may_alias(ptr %p, ptr %q, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %v = load i8, ptr %p
  store i8 %i, ptr %q
  %sum = add i8 %v, %i
  store i8 %sum, ptr %p
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @caller_may_catch(
; CHECK: load
; CHECK: loop:
; CHECK-NOT: load
; CHECK: store
; CHECK: exit:
define void @caller_may_catch(ptr %p, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %v = load i8, ptr %p
  %sum = add i8 %v, %i
  store i8 %sum, ptr %p
  call void @may_throw()
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @adds_no_store(
; CHECK: then:
; CHECK-NEXT: store
; CHECK: exit:
; CHECK-NEXT: ret
define void @adds_no_store(ptr dereferenceable(1) %p, i1 %c, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  store i8 %i, ptr %p
  br label %latch
latch:
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
