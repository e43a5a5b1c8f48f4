; Code that is inlined at an invoke must keep its handler, so a call that cannot be invoked is not inlined there.
; RUN: opt -passes=inline -S %s | FileCheck %s

declare void @llvm.something.new(i32) willreturn
declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
declare i32 @personality(...)

define void @unknown() {
  call void @llvm.something.new(i32 1)
  ret void
}

define void @patched(ptr %target) {
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 9, i32 16, ptr %target, i32 0)
  ret void
}

; CHECK-LABEL: @guarded(
; CHECK: call void @llvm.something.new
; CHECK: invoke void @unknown()
; CHECK: invoke {{.*}}@llvm.experimental.patchpoint.void
define void @guarded(ptr %target) personality ptr @personality {
  call void @unknown()
  invoke void @unknown() to label %next unwind label %pad
next:
  invoke void @patched(ptr %target) to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  ret void
done:
  ret void
}
