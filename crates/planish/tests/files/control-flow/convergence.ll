; RUN: opt -S -passes=simplifycfg %s | FileCheck %s

; A loop token stays at the start of a block, even when the loop is gone. Other blocks are merged.
; CHECK: convergence.anchor()
; CHECK-NEXT: br label %heart
; CHECK: convergence.loop()
; CHECK-NEXT: call void @f()
define void @f() convergent {
  %outer = call token @llvm.experimental.convergence.anchor()
  br label %heart
heart:
  %inner = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  br label %rest
rest:
  call void @f() [ "convergencectrl"(token %inner) ]
  ret void
}
