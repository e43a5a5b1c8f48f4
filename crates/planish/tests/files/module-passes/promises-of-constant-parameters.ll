; A function that names a variable in place of its parameter no longer initialises the parameter.
; RUN: opt -passes=ipsccp %s -S | FileCheck %s

@first = global i32 0
@second = global i32 0

; CHECK-LABEL: define internal void @replaced(ptr nonnull %p, ptr initializes((0, 4)) %q)
; CHECK-NEXT: store i32 1, ptr @first
define internal void @replaced(ptr nonnull initializes((0, 4)) %p, ptr initializes((0, 4)) %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret void
}

; The call makes the promise here, so the pointer must still be passed.
; CHECK-LABEL: define internal void @promised_at_the_call(
; CHECK-NEXT: store i32 3, ptr %p
define internal void @promised_at_the_call(ptr %p) {
  store i32 3, ptr %p
  ret void
}

define void @caller(ptr %other) {
  call void @replaced(ptr @first, ptr %other)
  call void @promised_at_the_call(ptr initializes((0, 4)) @second)
  ret void
}
