; RUN: opt -passes=inline -S %s | FileCheck %s
; What a resumed coroutine throws still reaches the caller's landing pad.

declare i32 @personality(...)

define internal void @resume(ptr %handle) {
  call void @llvm.debugtrap()
  call void @llvm.coro.resume(ptr %handle)
  ret void
}

; CHECK-LABEL: @caller(
; CHECK: call void @llvm.debugtrap()
; CHECK: invoke void @llvm.coro.resume(ptr %handle)
; CHECK-NEXT: unwind label %caught
define i32 @caller(ptr %handle) personality ptr @personality {
  invoke void @resume(ptr %handle) to label %done unwind label %caught
done:
  ret i32 0
caught:
  %exception = landingpad { ptr, i32 } catch ptr null
  ret i32 1
}
