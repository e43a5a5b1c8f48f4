; The list points into the frame of @f, wherever the list itself is.
; RUN: opt -passes=tailcallelim -S %s | FileCheck %s

declare void @use(ptr)

; CHECK-NOT: tail call
define void @f(ptr %list, ...) {
  call void @llvm.va_start.p0(ptr %list)
  call void @use(ptr %list)
  ret void
}
