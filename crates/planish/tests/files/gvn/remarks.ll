; RUN: opt -passes=newgvn -pass-remarks-missed=newgvn -disable-output %s 2>&1 | FileCheck %s

; CHECK: the load stays: a store since the last access may be to the same bytes
; CHECK: the load stays: a call since the last access may change its memory
; CHECK-NOT: the load stays
define void @blocked(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  store i32 0, ptr %q
  %b = load i32, ptr %p
  call void @use(i32 %a, i32 %b)
  %c = load i32, ptr %p
  %d = load i32, ptr %p
  call void @use(i32 %c, i32 %d)
  ret void
}

declare void @use(...)
