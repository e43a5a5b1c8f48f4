; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @escapes_on_another_path(
; CHECK: ret i32 1
; CHECK: ret i32 %after
define i32 @escapes_on_another_path(i1 %c) {
  %slot = alloca i32
  store i32 1, ptr %slot
  br i1 %c, label %shown, label %hidden
hidden:
  call void @use(ptr null)
  %kept = load i32, ptr %slot
  ret i32 %kept
shown:
  call void @use(ptr %slot)
  %after = load i32, ptr %slot
  ret i32 %after
}

; CHECK-LABEL: @escapes_inside_an_earlier_loop(
; CHECK: ret i32 %after
define i32 @escapes_inside_an_earlier_loop(i1 %c) {
  %slot = alloca i32
  br label %head
head:
  br i1 %c, label %body, label %exit
body:
  call void @use(ptr %slot)
  br label %head
exit:
  store i32 1, ptr %slot
  call void @use(ptr null)
  %after = load i32, ptr %slot
  ret i32 %after
}

; CHECK-LABEL: @either_buffer(
; CHECK: call void @use(i8 1, i8 %inside)
define void @either_buffer(ptr %string, ptr noalias %heap, i1 %c) {
entry:
  %local = getelementptr i8, ptr %string, i64 16
  store i8 1, ptr %string
  store i8 2, ptr %local
  br i1 %c, label %long, label %join
long:
  br label %join
join:
  %buffer = phi ptr [ %local, %entry ], [ %heap, %long ]
  store i8 0, ptr %buffer
  %outside = load i8, ptr %string
  %inside = load i8, ptr %local
  call void @use(i8 %outside, i8 %inside)
  ret void
}

; CHECK-LABEL: @call_of_operator_new(
; CHECK: call void @use(ptr %new, i8 %after)
define void @call_of_operator_new(ptr %p) {
  store i8 1, ptr %p
  %new = call ptr @_Znwm(i64 8)
  %after = load i8, ptr %p
  call void @use(ptr %new, i8 %after)
  ret void
}

declare ptr @_Znwm(i64) nobuiltin
declare void @use(...)
