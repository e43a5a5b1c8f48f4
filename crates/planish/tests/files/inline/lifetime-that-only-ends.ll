; RUN: opt -passes=inline -S %s | FileCheck %s
; An alloca with no start marker is alive at each call, so the next trip must start it again.

declare i1 @use(ptr)

define i1 @callee() {
  %slot = alloca i32
  %again = call i1 @use(ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret i1 %again
}

; CHECK-LABEL: @caller(
; CHECK: loop:
; CHECK-NEXT: call void @llvm.lifetime.start
; CHECK-NEXT: call i1 @use
define void @caller() {
entry:
  br label %loop
loop:
  %again = call i1 @callee()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
