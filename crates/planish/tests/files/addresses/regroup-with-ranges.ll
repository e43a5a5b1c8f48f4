; RUN: opt -passes=nary-reassociate -S %s | FileCheck %s
; A maximum that a range may make poison is not reused.

; CHECK: %abc = call i32 @llvm.smax.i32(i32 %ab, i32 %c)
define i32 @ranged(i32 %a, i32 %b, i32 %c, ptr %out) {
  %result = call i32 @llvm.smax(i32 %a, i32 %c), !range !{i32 0, i32 5}
  store volatile i32 %result, ptr %out
  %argument = call i32 @llvm.smax(i32 range(i32 0, 5) %b, i32 %c)
  store volatile i32 %argument, ptr %out
  %ab = call i32 @llvm.smax(i32 %a, i32 %b)
  %abc = call i32 @llvm.smax(i32 %ab, i32 %c)
  ret i32 %abc
}
