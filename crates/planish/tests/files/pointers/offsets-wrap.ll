; Offsets add up modulo the index width.
; RUN: opt -passes=sroa -S %s | FileCheck %s
; RUN: opt -passes=gvn -S %s | FileCheck %s
target datalayout = "e-p:16:16"

; CHECK-LABEL: @all_the_way_round(
; CHECK: ret i8 2
define i8 @all_the_way_round() {
  %slot = alloca [4 x i8]
  %second = getelementptr i8, ptr %slot, i16 1
  store i8 1, ptr %second
  %a = getelementptr i8, ptr %slot, i16 30000
  %b = getelementptr i8, ptr %a, i16 30000
  %c = getelementptr i8, ptr %b, i16 5537
  store i8 2, ptr %c
  %r = load i8, ptr %second
  ret i8 %r
}
