; RUN: opt -passes=inline -S %s | FileCheck %s --implicit-check-not='define internal i32 @pick'

declare void @use(ptr)
declare void @effect(i32)

define internal i32 @pick(i1 %c, i32 %x) {
entry:
  br i1 %c, label %yes, label %no
yes:
  call void @effect(i32 1)
  ret i32 %x
no:
  call void @effect(i32 2)
  ret i32 0
}

; CHECK-LABEL: @only_what_runs(
; CHECK-NOT: @effect(i32 2)
; CHECK: call void @effect(i32 1)
; CHECK-NOT: @effect(i32 2)
; CHECK: ret i32 %a
define i32 @only_what_runs(i32 %a) {
  %r = call i32 @pick(i1 true, i32 %a)
  ret i32 %r
}

; CHECK-LABEL: @two_returns(
; CHECK: %r = phi i32 [ %a, %yes ], [ 0, %no ]
define i32 @two_returns(i1 %c, i32 %a) {
  %r = call i32 @pick(i1 %c, i32 %a)
  ret i32 %r
}

define void @scribble(ptr byval(i64) %copy) {
  store i64 1, ptr %copy
  tail call void @effect(i32 3)
  call void @use(ptr %copy)
  ret void
}

; CHECK-LABEL: @byval_is_copied(
; CHECK-NEXT: [[COPY:%.*]] = alloca i64
; CHECK-NEXT: @llvm.lifetime.start.p0(ptr [[COPY]])
; CHECK-NEXT: @llvm.memcpy.p0.p0.i64(ptr [[COPY]], ptr %p, i64 8, i1 false)
; CHECK-NEXT: store i64 1, ptr [[COPY]]
; CHECK-NEXT: {{^}} call void @effect(i32 3)
; CHECK: @llvm.lifetime.end.p0(ptr [[COPY]])
define void @byval_is_copied(ptr %p) {
  tail call void @scribble(ptr byval(i64) %p)
  ret void
}

define weak void @replaceable() {
  ret void
}

define void @marked() noinline {
  ret void
}

define void @wider() "target-features"="+avx2" {
  ret void
}

define void @recursive(i32 %n) {
  call void @recursive(i32 %n)
  ret void
}

; CHECK-LABEL: @these_stay(
; CHECK-NEXT: call void @replaceable()
; CHECK-NEXT: call void @marked()
; CHECK-NEXT: call void @wider()
; CHECK-NEXT: call void @recursive(i32 1)
define void @these_stay() {
  call void @replaceable()
  call void @marked()
  call void @wider()
  call void @recursive(i32 1)
  ret void
}
