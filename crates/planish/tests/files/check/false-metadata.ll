; Each function gains metadata that does not hold: in the second module, the text after an arrow replaces its line.
; RUN: sed -E 's/^.*; =[>]//' %s > after.ll
; RUN: not planish check --skip-local %s after.ll | FileCheck %s
; RUN: planish check after.ll after.ll | FileCheck %s --check-prefix=SAME
; SAME: functions: {{[0-9]+}} agree, 0 differ

declare void @left()
declare void @right()

define internal void @clear(ptr %p) {
  store i8 0, ptr %p
  ret void
}

; CHECK: @scopes differs: it has undefined behaviour: two accesses overlap although their alias scopes
define i8 @scopes(ptr %p, ptr %q) {
  %value = load i8, ptr %p, !alias.scope !2
  store i8 1, ptr %q ; => store i8 1, ptr %q, !noalias !2
  ret i8 %value
}

; CHECK: @scope_of_call differs: it has undefined behaviour: two accesses overlap although their alias scopes
define i8 @scope_of_call(ptr %p) {
  %value = load i8, ptr %p, !alias.scope !2
  call void @clear(ptr %p) ; => call void @clear(ptr %p), !noalias !2
  ret i8 %value
}

; Without its declaration, the scope spans all trips.
; CHECK: @scope_of_one_trip differs: it has undefined behaviour: two accesses overlap although their alias scopes
define void @scope_of_one_trip(ptr %p) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %index, 1
  %from = getelementptr i8, ptr %p, i64 %index
  %to = getelementptr i8, ptr %p, i64 %next
  call void @llvm.experimental.noalias.scope.decl(metadata !2) ; =>
  %value = load i8, ptr %from, !alias.scope !2
  store i8 %value, ptr %to, !noalias !2
  %again = icmp ult i64 %next, 3
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The second store changes nothing but the type.
; CHECK: @new_type differs: it has undefined behaviour: memory is read with a type tag
define i32 @new_type(ptr %p) {
  store i32 1, ptr %p, !tbaa !6
  store i32 1, ptr %p, !tbaa !7 ; =>
  %value = load i32, ptr %p, !tbaa !7
  ret i32 %value
}

; CHECK: @other_field differs: it has undefined behaviour: memory is read with a type tag
define i32 @other_field(ptr %p) {
  store i32 1, ptr %p, !tbaa !9
  %value = load i32, ptr %p, !tbaa !6 ; => %value = load i32, ptr %p, !tbaa !10
  ret i32 %value
}

; CHECK: @changes_later differs: it has undefined behaviour: memory is written that is promised never to change
define i8 @changes_later(ptr %p) {
  %value = load i8, ptr %p ; => %value = load i8, ptr %p, !invariant.load !11
  store i8 1, ptr %p
  ret i8 %value
}

; CHECK: @has_changed differs: it has undefined behaviour: memory has been written
define i8 @has_changed(ptr %p, i8 %new) {
  store i8 %new, ptr %p
  %value = load i8, ptr %p ; => %value = load i8, ptr %p, !invariant.load !11
  ret i8 %value
}

; CHECK: @may_be_null differs: it has undefined behaviour: a pointer is not dereferenceable
define ptr @may_be_null(ptr %p) {
  %value = load ptr, ptr %p ; => %value = load ptr, ptr %p, !dereferenceable !{i64 1}
  ret ptr %value
}

; CHECK: @callees differs: it has undefined behaviour: a call goes to a function that its '!callees'
define void @callees(i1 %which) {
  %callee = select i1 %which, ptr @left, ptr @right
  call void %callee() ; => call void %callee(), !callees !{ptr @left}
  ret void
}

; CHECK: @tail_call differs: it has undefined behaviour: a tail call accesses a stack slot
define void @tail_call() {
  %slot = alloca i8
  call void @clear(ptr %slot) ; => tail call void @clear(ptr %slot)
  ret void
}

; CHECK: functions: 0 agree, 10 differ, 0 not exercised

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
!3 = !{!"root"}
!4 = !{!"apples", !3, i64 0}
!5 = !{!"pears", !3, i64 0}
!6 = !{!4, !4, i64 0}
!7 = !{!5, !5, i64 0}
!8 = !{!"two apples", !4, i64 0, !4, i64 4}
!9 = !{!8, !4, i64 0}
!10 = !{!8, !4, i64 4}
!11 = !{}
