; RUN: opt -passes=inline -S %s | FileCheck %s
; Convergent calls with tokens and without them never meet in one function.

declare void @barrier() convergent

define void @with_tokens() {
  %token = call token @llvm.experimental.convergence.anchor()
  call void @barrier() [ "convergencectrl"(token %token) ]
  ret void
}

define void @without() {
  call void @barrier()
  ret void
}

; CHECK-LABEL: @caller_without(
; CHECK-NEXT: call void @with_tokens()
; CHECK-NEXT: call void @barrier()
define void @caller_without() {
  call void @with_tokens()
  call void @without()
  ret void
}

; CHECK-LABEL: @caller_with_tokens(
; CHECK: call void @without()
define void @caller_with_tokens() {
  %token = call token @llvm.experimental.convergence.anchor()
  call void @without()
  ret void
}
