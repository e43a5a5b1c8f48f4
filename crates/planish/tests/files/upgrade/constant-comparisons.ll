; A comparison in an initialiser stays a constant, with the same value in either byte order.
; RUN: opt -S %s | FileCheck %s
; RUN: planish run %s
; RUN: planish run --data-layout=E %s

@g = global i8 0

; CHECK: @eq = constant <3 x i1> <
@eq = constant <3 x i1> icmp eq (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)
@ne = constant <3 x i1> icmp ne (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)
@ult = constant <3 x i1> icmp ult (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)
@ule = constant <3 x i1> icmp ule (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)
@ugt = constant <3 x i1> icmp ugt (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)
@uge = constant <3 x i1> icmp uge (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)
@slt = constant <3 x i1> icmp slt (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)
@sle = constant <3 x i1> icmp sle (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)
@sgt = constant <3 x i1> icmp sgt (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)
@sge = constant <3 x i1> icmp sge (<3 x i64> <i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64)>, <3 x i64> <i64 0, i64 -1, i64 ptrtoint (ptr @g to i64)>)

; CHECK-NOT: global_ctors

declare void @exit(i32)

define void @expect(<3 x i1> %found, <3 x i1> %expected) {
  %differs = xor <3 x i1> %found, %expected
  %any = call i1 @llvm.vector.reduce.or.v3i1(<3 x i1> %differs)
  br i1 %any, label %wrong, label %right
wrong:
  call void @exit(i32 1)
  unreachable
right:
  ret void
}

define i32 @main() {
  %address = ptrtoint ptr @g to i64
  %first = insertelement <3 x i64> poison, i64 %address, i32 0
  %lhs = shufflevector <3 x i64> %first, <3 x i64> poison, <3 x i32> zeroinitializer
  %rhs = insertelement <3 x i64> <i64 0, i64 -1, i64 0>, i64 %address, i32 2
  %eq.stored = load <3 x i1>, ptr @eq
  %eq.now = icmp eq <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %eq.stored, <3 x i1> %eq.now)
  %ne.stored = load <3 x i1>, ptr @ne
  %ne.now = icmp ne <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %ne.stored, <3 x i1> %ne.now)
  %ult.stored = load <3 x i1>, ptr @ult
  %ult.now = icmp ult <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %ult.stored, <3 x i1> %ult.now)
  %ule.stored = load <3 x i1>, ptr @ule
  %ule.now = icmp ule <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %ule.stored, <3 x i1> %ule.now)
  %ugt.stored = load <3 x i1>, ptr @ugt
  %ugt.now = icmp ugt <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %ugt.stored, <3 x i1> %ugt.now)
  %uge.stored = load <3 x i1>, ptr @uge
  %uge.now = icmp uge <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %uge.stored, <3 x i1> %uge.now)
  %slt.stored = load <3 x i1>, ptr @slt
  %slt.now = icmp slt <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %slt.stored, <3 x i1> %slt.now)
  %sle.stored = load <3 x i1>, ptr @sle
  %sle.now = icmp sle <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %sle.stored, <3 x i1> %sle.now)
  %sgt.stored = load <3 x i1>, ptr @sgt
  %sgt.now = icmp sgt <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %sgt.stored, <3 x i1> %sgt.now)
  %sge.stored = load <3 x i1>, ptr @sge
  %sge.now = icmp sge <3 x i64> %lhs, %rhs
  call void @expect(<3 x i1> %sge.stored, <3 x i1> %sge.now)
  ret i32 0
}
