; RUN: opt -passes=sroa -pass-remarks-missed=sroa -disable-output %s 2>&1 | FileCheck %s

; CHECK: the alloca stays: its address is passed to a call
; CHECK: the alloca stays: it is accessed at an offset that is not constant
; CHECK: the alloca stays: an access is volatile
; CHECK: the alloca stays: its address is stored in memory
; CHECK: the alloca stays: its size is known only at run time
; CHECK-NOT: the alloca stays
define i32 @f(i64 %i, ptr %out) {
  %lent = alloca i32
  %indexed = alloca [4 x i32]
  %watched = alloca i32
  %published = alloca i32
  %dynamic = alloca i32, i64 %i
  %promoted = alloca i32
  call void @use(ptr %lent, ptr %dynamic)
  %cell = getelementptr i32, ptr %indexed, i64 %i
  store i32 0, ptr %cell
  store volatile i32 0, ptr %watched
  store ptr %published, ptr %out
  %v = load i32, ptr %promoted
  ret i32 %v
}

declare void @use(ptr, ptr)
