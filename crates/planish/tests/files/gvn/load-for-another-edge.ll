; RUN: opt -passes=gvn -S %s | FileCheck %s

declare void @check(ptr) memory(none)

; @check may not return, and the load for %j1 does not run on the way to %j2.
; CHECK-LABEL: @waiting(
; CHECK-NOT: %u.pre
; CHECK: call void @check
; CHECK-NEXT: %u = load
define i32 @waiting(ptr %p, i32 %k, i1 %c) {
entry:
  switch i32 %k, label %s [ i32 0, label %a
    i32 1, label %b ]
a:
  store i32 1, ptr %p
  br label %j1
b:
  store i32 2, ptr %p
  br label %j2
s:
  br i1 %c, label %j2, label %j1
j1:
  %v = load i32, ptr %p
  ret i32 %v
j2:
  call void @check(ptr %p)
  %u = load i32, ptr %p
  ret i32 %u
}
