; RUN: opt -passes=tailcallelim -S %s | FileCheck %s
; The frame must outlive a call that may jump back into it, also if `setjmp` is invoked.

declare i32 @personality(...)
declare i32 @setjmp(ptr) returns_twice
declare void @work()

; CHECK: saved:
; CHECK-NOT: tail
; CHECK: ret void
define void @guarded(ptr %buffer) personality ptr @personality {
  %again = invoke i32 @setjmp(ptr %buffer) to label %saved unwind label %failed
saved:
  call void @work()
  ret void
failed:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}
