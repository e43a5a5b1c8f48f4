; RUN: opt -passes=nary-reassociate -S %s | FileCheck %s
; A maximum that is reused loses the ranges that could make it poison.

; CHECK-LABEL: @on_the_result(
; CHECK: %ac = call i32 @llvm.smax.i32(i32 %a, i32 %c){{$}}
; CHECK: %abc = call i32 @llvm.smax.i32(i32 %ac, i32 %b)
define i32 @on_the_result(i32 %a, i32 %b, i32 %c, ptr %out) {
  %ac = call i32 @llvm.smax(i32 %a, i32 %c), !range !{i32 0, i32 5}
  store volatile i32 %ac, ptr %out
  %ab = call i32 @llvm.smax(i32 %a, i32 %b)
  %abc = call i32 @llvm.smax(i32 %ab, i32 %c)
  ret i32 %abc
}

; CHECK-LABEL: @on_an_argument(
; CHECK: %bc = call i32 @llvm.smax.i32(i32 %b, i32 %c)
; CHECK: %abc = call i32 @llvm.smax.i32(i32 %bc, i32 %a)
define i32 @on_an_argument(i32 %a, i32 %b, i32 %c, ptr %out) {
  %bc = call i32 @llvm.smax(i32 range(i32 0, 5) %b, i32 %c)
  store volatile i32 %bc, ptr %out
  %ab = call i32 @llvm.smax(i32 %a, i32 %b)
  %abc = call i32 @llvm.smax(i32 %ab, i32 %c)
  ret i32 %abc
}
