; Expressions that LLVM no longer has are folded, or become instructions or a constructor.
; RUN: opt -S %s 2> %t | FileCheck %s
; RUN: FileCheck %s --check-prefix=WARNING < %t
; RUN: planish upgrade - < %s | opt -S | FileCheck %s

@g = global i32 0, align 4

; CHECK: @size = constant i64 120
; CHECK: @low = constant i64 0
; CHECK: @scaled = global i64 0
; WARNING: warning: a constructor now computes 1 initial values, such as that of '@scaled'
@size = constant i64 mul (i64 ptrtoint (double* getelementptr (double, double* null, i32 1) to i64), i64 15)
@low = constant i64 and (i64 ptrtoint (i32* @g to i64), i64 3)
@scaled = constant i64 and (i64 ptrtoint (i32* @g to i64), i64 7)

; The division may trap, so it is computed only on its edge.
; CHECK-LABEL: define i64 @f(
; CHECK: br i1 %c, label %phi.constexpr, label %other
; CHECK: phi.constexpr:
; CHECK-NEXT: %constexpr = udiv i64 1, ptrtoint (ptr @g to i64)
; CHECK: phi i64 [ %constexpr, %phi.constexpr ], [ 0, %other ]
define i64 @f(i1 %c) {
entry:
  br i1 %c, label %join, label %other
other:
  br label %join
join:
  %result = phi i64 [ udiv (i64 1, i64 ptrtoint (i32* @g to i64)), %entry ], [ 0, %other ]
  ret i64 %result
}

; CHECK-LABEL: define internal void @constexpr.init()
; CHECK: and i64 ptrtoint (ptr @g to i64), 7
