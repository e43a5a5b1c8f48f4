; RUN: opt -passes=inline -S %s | FileCheck %s

@int = external constant ptr
declare i32 @personality(...)
declare void @may_throw()
declare void @never_throws() nounwind

define internal void @inner() personality ptr @personality {
  call void @never_throws()
  call void @may_throw()
  invoke void @may_throw() to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; CHECK-LABEL: @outer(
; CHECK: call void @never_throws()
; CHECK-NEXT: invoke void @may_throw()
; CHECK-NEXT: unwind label %pad
; CHECK: %e = landingpad
; CHECK-NEXT: cleanup
; CHECK-NEXT: catch ptr @int
; CHECK-NEXT: br label %pad.body
; CHECK: pad.body:
; CHECK-NEXT: phi { ptr, i32 } [ %caught, %pad ], [ %e, %cleanup ]
; CHECK-NEXT: phi i32 [ %from, %pad ], [ 7, %cleanup ]
define i32 @outer() personality ptr @personality {
entry:
  invoke void @inner() to label %fine unwind label %pad
fine:
  ret i32 0
pad:
  %from = phi i32 [ 7, %entry ]
  %caught = landingpad { ptr, i32 } catch ptr @int
  ret i32 %from
}

; CHECK: define void @takes_personality() personality ptr @personality
define void @takes_personality() {
  call void @inner()
  ret void
}
