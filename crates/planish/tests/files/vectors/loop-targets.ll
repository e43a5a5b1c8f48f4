; RUN: opt -passes=loop-vectorize -mtriple=x86_64 -S %s | FileCheck %s --check-prefix=FOUR
; RUN: opt -passes=loop-vectorize -mtriple=x86_64 -mcpu=x86-64-v3 -S %s | FileCheck %s --check-prefix=EIGHT
; RUN: opt -passes=loop-vectorize -mtriple=x86_64 -mattr=+avx2 -S %s | FileCheck %s --check-prefix=EIGHT
; RUN: opt -passes=loop-vectorize -mtriple=x86_64 -mcpu=x86-64-v3 -mattr=-avx -S %s | FileCheck %s --check-prefix=FOUR
; RUN: opt -passes=loop-vectorize -mtriple=x86_64 -mcpu=znver4 -S %s | FileCheck %s --check-prefix=SIXTEEN
; RUN: opt -passes=loop-vectorize -mtriple=aarch64 -S %s | FileCheck %s --check-prefix=FOUR
; RUN: opt -passes=loop-vectorize -mtriple=wasm32 -mattr=+simd128 -S %s | FileCheck %s --check-prefix=FOUR
; RUN: opt -passes=loop-vectorize -mtriple=wasm32 -S %s | FileCheck %s --check-prefix=NONE
; RUN: opt -passes=loop-vectorize -mtriple=nvptx64 -S %s | FileCheck %s --check-prefix=NONE
; RUN: opt -passes=loop-vectorize  -S %s | FileCheck %s --check-prefix=NONE

; FOUR: store <4 x i32>
; EIGHT: store <8 x i32>
; SIXTEEN: store <16 x i32>
; NONE: define
; NONE-NOT: x i32>

define void @f(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
