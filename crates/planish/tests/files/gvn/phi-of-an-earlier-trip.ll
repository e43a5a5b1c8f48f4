; RUN: opt -passes=gvn -S %s | FileCheck %s

declare noundef i32 @next()
declare i1 @c()
declare void @use(i32)

; %o holds the %x of the trip before.
; CHECK-LABEL: @web(
; CHECK: call void @use(i32 %p)
define void @web() {
entry:
  br label %outer
outer:
  %o = phi i32 [ undef, %entry ], [ %p, %exit ]
  %x = call i32 @next()
  br label %inner
inner:
  %p = phi i32 [ %x, %outer ], [ %o, %latch ]
  call void @use(i32 %p)
  %c = call i1 @c()
  br i1 %c, label %latch, label %exit
latch:
  br label %inner
exit:
  br label %outer
}
