; RUN: not opt -S < %s 2>&1 | FileCheck %s

define i32 @f(i32 %a) {
; CHECK: <stdin>:[[@LINE+1]]:22: error: use of undefined value '%b'
  %sum = add i32 %a, %b
; CHECK-NEXT: um = add i32 %a, %b
; CHECK-NEXT: ^
  ret i32 %sum
}
