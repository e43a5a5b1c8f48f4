; A load that all arms do is done once, before the branch.
; RUN: opt -passes=mldst-motion %s -S | FileCheck %s

declare void @may_not_return() nounwind memory(none)

; CHECK-LABEL: @past_another_store(
; CHECK-NEXT: %p = getelementptr i32, ptr %x, i64 %i
; CHECK-NEXT: %u = load i32, ptr %p, align 4{{$}}
; CHECK-NEXT: br i1 %c
; CHECK-NOT: load
; CHECK: ret i32 %u
; CHECK-NOT: load
; CHECK: ret i32 %u
define i32 @past_another_store(i1 %c, ptr %x, i64 %i, ptr noalias %other) {
  br i1 %c, label %a, label %b
a:
  %p = getelementptr inbounds i32, ptr %x, i64 %i
  %u = load i32, ptr %p, !range !{i32 0, i32 8}, !noundef !{}
  ret i32 %u
b:
  store i32 0, ptr %other
  %q = getelementptr i32, ptr %x, i64 %i
  %v = load i32, ptr %q
  ret i32 %v
}

; CHECK-LABEL: @written_before(
; CHECK-NEXT: br i1 %c
define i32 @written_before(i1 %c, ptr %p, ptr %other) {
  br i1 %c, label %a, label %b
a:
  %u = load i32, ptr %p
  ret i32 %u
b:
  store i32 0, ptr %other
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @not_sure_to_run(
; CHECK-NEXT: br i1 %c
define i32 @not_sure_to_run(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %u = load i32, ptr %p
  ret i32 %u
b:
  call void @may_not_return()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @one_arm_without(
; CHECK-NEXT: switch
define i32 @one_arm_without(i32 %n, ptr %p) {
  switch i32 %n, label %a [ i32 1, label %b
                            i32 2, label %c ]
a:
  %u = load i32, ptr %p
  ret i32 %u
b:
  %v = load i32, ptr %p
  ret i32 %v
c:
  ret i32 0
}
