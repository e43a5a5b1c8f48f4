; RUN: opt -passes=sccp -S %s | FileCheck %s

; No constant can stand for this address.
; CHECK: %size = getelementptr <vscale x 4 x i32>, ptr null, i64 1
define ptr @f() {
  %size = getelementptr <vscale x 4 x i32>, ptr null, i64 1
  ret ptr %size
}
