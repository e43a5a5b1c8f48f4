; With the vector facility, IBM Z passes vectors in registers. A call that passes one stays in a function
; without it, even against alwaysinline.
; RUN: opt -passes=inline -S %s | FileCheck %s

target triple = "s390x-unknown-linux-gnu"

declare { i32, [1 x <2 x i64>] } @make_pair()
declare void @take_scalars(double, { i64, i64 })

define void @with_vector() alwaysinline "target-cpu"="z10" {
  call { i32, [1 x <2 x i64>] } @make_pair()
  ret void
}

define void @with_scalars() "target-cpu"="z10" {
  call void @take_scalars(double 1.0, { i64, i64 } zeroinitializer)
  ret void
}

; CHECK-LABEL: @newer(
; CHECK-NEXT: call void @with_vector()
; CHECK-NEXT: call void @take_scalars(
define void @newer() "target-cpu"="z13" {
  call void @with_vector()
  call void @with_scalars()
  ret void
}
