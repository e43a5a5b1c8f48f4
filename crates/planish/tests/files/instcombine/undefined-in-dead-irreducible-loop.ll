; RUN: opt -passes=instcombine -S %s | FileCheck %s

; Once the store ends the second block, nothing leads to that block any more.
; CHECK-LABEL: @f(
; CHECK-NOT: store i8 1
define void @f(ptr %p) {
entry:
  br i1 false, label %fork, label %done
fork:
  br i1 false, label %first, label %second
first:
  br label %second
second:
  store i8 1, ptr %p
  store i1 false, ptr null
  br label %first
done:
  ret void
}
