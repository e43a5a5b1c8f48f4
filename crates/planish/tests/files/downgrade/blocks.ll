; RUN: opt -S --llvm-version=14 %s | FileCheck %s

; Old readers confuse the address of a numbered block with that of a named one.
; CHECK: [i8* blockaddress(@f, %addressed), i8* blockaddress(@f, %named)]
@table = constant [2 x ptr] [ptr blockaddress(@f, %1), ptr blockaddress(@f, %named)]

; They also refuse a phi without edges.
; CHECK-NOT: phi
; CHECK: ret i32 poison
define i32 @f() {
  br label %named
named:
  br label %1
1:
  ret i32 0
dead:
  %none = phi i32
  ret i32 %none
}
