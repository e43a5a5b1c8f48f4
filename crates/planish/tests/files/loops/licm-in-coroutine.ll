; RUN: opt -passes=licm -S %s | FileCheck %s
; A coroutine may be resumed on another thread.

@own = thread_local global i32 0
declare void @use(ptr, i32)

; CHECK: @llvm.smax
; CHECK: loop:
; CHECK-NEXT: @llvm.threadlocal.address
define void @coroutine(i32 %n) presplitcoroutine {
entry:
  br label %loop
loop:
  %address = call ptr @llvm.threadlocal.address(ptr @own)
  %most = call i32 @llvm.smax(i32 %n, i32 0)
  call void @use(ptr %address, i32 %most)
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  br label %loop
}
