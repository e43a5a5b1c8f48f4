; RUN: opt -S %s | FileCheck %s

; CHECK: <2 x i8> splat (i8 1), <2 x i32> <i32 1, i32 1>
; CHECK: <2 x i8> poison, <2 x i32> zeroinitializer
define <2 x i8> @uniform(<2 x i8> %a) {
  %high = shufflevector <2 x i8> %a, <2 x i8> <i8 1, i8 1>, <2 x i32> splat (i32 1)
  %low = shufflevector <2 x i8> %high, <2 x i8> poison, <2 x i32> <i32 0, i32 0>
  ret <2 x i8> %low
}
