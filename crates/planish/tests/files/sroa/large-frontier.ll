; A slot is stored to above 300 joins, and read in one other. Its phi is found by liveness.
; RUN: (cat %s; for i in $(seq 300); do \
; RUN:    echo "a$i: br i1 %c, label %b$i, label %a$((i+1)) b$i: br label %b$((i+1))"; \
; RUN:  done; echo 'a301: ret i32 0 b301: ret i32 0 }') | opt -passes=mem2reg -S | FileCheck %s

; CHECK: read:
; CHECK-NEXT: %v.0 = phi i32 [ 1, %a0 ], [ 2, %b0 ]
; CHECK-NOT: phi
define i32 @f(i1 %c) {
  %v = alloca i32
  br i1 %c, label %a0, label %b0
a0:
  store i32 1, ptr %v
  br i1 %c, label %read, label %a1
b0:
  store i32 2, ptr %v
  br i1 %c, label %read, label %b1
read:
  %loaded = load i32, ptr %v
  ret i32 %loaded
