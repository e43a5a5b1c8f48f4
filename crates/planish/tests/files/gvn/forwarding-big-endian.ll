; RUN: opt -passes=newgvn -S %s | FileCheck %s

target datalayout = "E"

; CHECK: lshr i32 %x, 24
define i8 @first_byte(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %v = load i8, ptr %p
  ret i8 %v
}
