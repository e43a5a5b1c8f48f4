; While a coroutine is suspended, anything may happen, and it may go on in another thread.
; RUN: opt -O2 -S %s | FileCheck %s

@slot = thread_local global i32 0
declare void @use(i32)
declare i32 @thread_number() nounwind willreturn memory(none)
declare token @llvm.coro.id(i32, ptr, ptr, ptr) nounwind willreturn memory(argmem: read)
declare ptr @llvm.coro.begin(token, ptr)
declare i8 @llvm.coro.suspend(token, i1) nounwind
declare void @llvm.coro.end(ptr, i1, token)

; CHECK-LABEL: @generator(
; CHECK: load i32, ptr %shared
; CHECK: call i32 @thread_number()
; CHECK: call i8 @llvm.coro.suspend
; CHECK: load i32, ptr %shared
; CHECK: call i32 @thread_number()
; CHECK: call void @llvm.coro.end
; CHECK-NOT: call void @llvm.coro.end
; CHECK: store i32 9, ptr %promise
define ptr @generator(ptr %memory, ptr noalias readonly %shared) presplitcoroutine {
entry:
  %promise = alloca i32
  %id = call token @llvm.coro.id(i32 4, ptr %promise, ptr null, ptr null)
  %frame = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %first = load i32, ptr %shared
  %thread = call i32 @thread_number()
  %state = call i8 @llvm.coro.suspend(token none, i1 false), !noalias !0
  %goes.on = icmp eq i8 %state, 0
  br i1 %goes.on, label %resumed, label %end
resumed:
  %second = load i32, ptr %shared, !alias.scope !0
  %other = call i32 @thread_number()
  %changed = xor i32 %first, %second
  %moved = xor i32 %thread, %other
  call void @use(i32 %changed)
  call void @use(i32 %moved)
  br label %end
end:
  %ran = phi i1 [ false, %entry ], [ true, %resumed ]
  call void @llvm.coro.end(ptr %frame, i1 false, token none)
  br i1 %ran, label %finished, label %leave
finished:
  store i32 9, ptr %promise
  br label %leave
leave:
  ret ptr %frame
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
