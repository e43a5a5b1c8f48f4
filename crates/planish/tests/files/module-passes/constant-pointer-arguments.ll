; RUN: opt -passes=ipsccp -S %s | FileCheck %s
; RUN: opt -passes=ipsccp,function-attrs,gvn -S %s | FileCheck %s --check-prefix=AGAIN
; A function that names a global in place of its argument no longer touches only argument memory.

@flag = global i32 0

; CHECK: define internal void @set(ptr %p) [[WIDER:#[0-9]+]]
; CHECK-NEXT: store i32 1, ptr @flag
define internal void @set(ptr %p) memory(argmem: write) {
  store i32 1, ptr %p
  ret void
}

; CHECK: define internal void @promised_at_the_call(
; CHECK-NEXT: store i32 2, ptr %p
define internal void @promised_at_the_call(ptr %p) {
  store i32 2, ptr %p
  ret void
}

; AGAIN: ret i32 %seen
define i32 @caller() {
  call void @promised_at_the_call(ptr @flag) memory(argmem: write)
  store i32 0, ptr @flag
  call void @set(ptr @flag)
  %seen = load i32, ptr @flag
  ret i32 %seen
}

; CHECK: attributes [[WIDER]] = { memory(write,
