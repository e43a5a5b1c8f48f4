; After setjmp, any call may lead back to it. A call that may not return may leave by longjmp.
; RUN: opt -passes=gvn,dse -S %s | FileCheck %s

@state = global i32 0
declare i32 @setjmp(ptr) returns_twice nounwind
declare void @give_up() nounwind memory(inaccessiblemem: readwrite)
declare void @compute() nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @register(ptr)
declare void @poke()
declare noalias ptr @malloc(i64) allockind("alloc,uninitialized") allocsize(0)

; CHECK-LABEL: @seen_after_the_jump(
; CHECK: store i32 7, ptr %cell
define i32 @seen_after_the_jump(ptr %buffer) {
  %cell = call ptr @malloc(i64 4)
  %again = call i32 @setjmp(ptr %buffer)
  %is.first = icmp eq i32 %again, 0
  br i1 %is.first, label %try, label %caught
try:
  store i32 7, ptr %cell
  call void @give_up()
  ret i32 0
caught:
  %seen = load i32, ptr %cell
  ret i32 %seen
}

; The second time round, the cell has been registered before it is poked.
; CHECK-LABEL: @escapes_later(
; CHECK: call void @poke()
; CHECK-NEXT: load i32, ptr %cell
define i32 @escapes_later(ptr %buffer) {
  %cell = call ptr @malloc(i64 4)
  %again = call i32 @setjmp(ptr %buffer)
  store i32 1, ptr %cell
  call void @poke()
  %seen = load i32, ptr %cell
  call void @register(ptr %cell)
  ret i32 %seen
}

; CHECK-LABEL: @seen_by_a_caller(
; CHECK-NEXT: store i32 1
; CHECK-NEXT: call void @give_up()
; CHECK-NOT: store i32 2
; CHECK: ret void
define void @seen_by_a_caller() {
  store i32 1, ptr @state
  call void @give_up()
  store i32 2, ptr @state
  call void @compute()
  store i32 3, ptr @state
  ret void
}
