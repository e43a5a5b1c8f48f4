; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK: load i32, ptr %p, align 4, !invariant.load !0{{$}}
define i32 @f(ptr %p) {
  %v = load float, ptr %p, !invariant.load !{}, !nofpclass !{i32 3}
  %r = bitcast float %v to i32
  ret i32 %r
}
