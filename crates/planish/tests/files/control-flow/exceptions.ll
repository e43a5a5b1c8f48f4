; RUN: opt -passes=simplifycfg -S %s | FileCheck %s

declare void @work()
declare i32 @__gxx_personality_v0(...)
declare i32 @__CxxFrameHandler3(...)

; CHECK-LABEL: @empty_pad(
; CHECK-NEXT: call void @work()
; CHECK-NEXT: ret void
define void @empty_pad() personality ptr @__gxx_personality_v0 {
  invoke void @work() to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: @working_pad(
; CHECK-NEXT: invoke void @work()
define void @working_pad() personality ptr @__gxx_personality_v0 {
  invoke void @work() to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @work()
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: @empty_funclet(
; CHECK-NEXT: call void @work()
; CHECK-NEXT: ret void
define void @empty_funclet() personality ptr @__CxxFrameHandler3 {
  invoke void @work() to label %done unwind label %pad
done:
  ret void
pad:
  %funclet = cleanuppad within none []
  cleanupret from %funclet unwind to caller
}
