; RUN: opt -passes=function-attrs -S %s | FileCheck %s

declare i32 @sum_all(...) nounwind willreturn memory(argmem: read)
declare void @leaf() nocallback

; The variable arguments go on to the callee, which reads through them.
; CHECK: declare void @leaf
; CHECK: memory(argmem: read)
; CHECK-NEXT: define i32 @forward(
define i32 @forward(...) {
  %sum = musttail call i32 (...) @sum_all(...)
  ret i32 %sum
}

; CHECK: Function Attrs: norecurse
; CHECK-NEXT: define void @calls_leaf(
define void @calls_leaf() {
  call void @leaf()
  ret void
}

; On a definition, nocallback means nothing.
; CHECK-NOT: Function Attrs: {{.*}}norecurse
; CHECK: define void @calls_hook(
define weak void @hook() nocallback {
  call void @calls_hook()
  ret void
}

define void @calls_hook() {
  call void @hook()
  ret void
}
