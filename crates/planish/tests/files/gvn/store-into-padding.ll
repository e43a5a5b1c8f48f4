; RUN: opt -passes=early-cse -S %s | FileCheck %s
; RUN: opt -passes=gvn -S %s | FileCheck %s

; Storing a struct leaves its padding undefined.
; CHECK-LABEL: @padding(
; CHECK: store i8 0, ptr %second
define void @padding(ptr %p) {
  store { i8, i32 } { i8 1, i32 0 }, ptr %p
  %second = getelementptr i8, ptr %p, i64 1
  store i8 0, ptr %second
  ret void
}

; CHECK-LABEL: @undefined_lane(
; CHECK: store i16 1, ptr %p
define void @undefined_lane(ptr %p) {
  store <2 x i8> <i8 1, i8 undef>, ptr %p
  store i16 1, ptr %p
  ret void
}

; CHECK-LABEL: @field(
; CHECK-NOT: store i8
define void @field(ptr %p) {
  store { i8, i8 } { i8 1, i8 0 }, ptr %p
  %second = getelementptr i8, ptr %p, i64 1
  store i8 0, ptr %second
  ret void
}
