; RUN: opt -passes=licm -S %s | FileCheck %s
; Once a coroutine is suspended, another thread may resume or destroy it.

; CHECK-LABEL: @suspends
; CHECK: loop:
; CHECK-NOT: load
; CHECK: store i32 %new
; CHECK: suspended:
; CHECK-NEXT: ret void
define void @suspends() presplitcoroutine {
entry:
  %slot = alloca i32
  store i32 0, ptr %slot
  br label %loop
loop:
  %old = load i32, ptr %slot
  %new = add i32 %old, 1
  store i32 %new, ptr %slot
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %suspended [ i8 0, label %loop ]
suspended:
  ret void
}

declare i1 @more()

; CHECK-LABEL: @runs_on
; CHECK: exit:
; CHECK-NEXT: store i32 %new
define void @runs_on() presplitcoroutine {
entry:
  %slot = alloca i32
  store i32 0, ptr %slot
  br label %loop
loop:
  %old = load i32, ptr %slot
  %new = add i32 %old, 1
  store i32 %new, ptr %slot
  %more = call i1 @more()
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
