; Offsets add up modulo the width of the pointer's indices.
; RUN: opt -passes=lower-constant-intrinsics -S %s | FileCheck %s

target datalayout = "p:32:32"

; CHECK-LABEL: @around(
; CHECK: ret i32 6
define i32 @around() {
  %slot = alloca [8 x i8]
  %half = getelementptr i8, ptr %slot, i32 2147483647
  %nearly = getelementptr i8, ptr %half, i32 2147483647
  %inside = getelementptr i8, ptr %nearly, i32 4
  %size = call i32 @llvm.objectsize.i32.p0(ptr %inside, i1 false, i1 true, i1 false)
  ret i32 %size
}
