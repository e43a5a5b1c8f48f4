; RUN: opt -passes=inline -S %s | FileCheck %s
; A call may have a type tag, but the invoke that it becomes may not.

declare void @may_throw(ptr)
declare i32 @personality(...)

define internal void @callee(ptr %p) {
  call void @may_throw(ptr %p), !tbaa !0
  ret void
}

; CHECK-LABEL: @caller(
; CHECK: invoke void @may_throw(ptr %p)
; CHECK-NOT: !tbaa
define void @caller(ptr %p) personality ptr @personality {
  invoke void @callee(ptr %p) to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2, i64 0}
!2 = !{!"root"}
