; RUN: opt -passes=newgvn -S %s | FileCheck %s

@table = constant [2 x i32] [i32 10, i32 20]
@zeros = constant [2 x i32] zeroinitializer

; CHECK-LABEL: @branch(
; CHECK: call void @use(i32 8, i1 false)
; CHECK: call void @use(i32 %x, i1 true)
define void @branch(i32 %x) {
  %differs = icmp ne i32 %x, 7
  %same = icmp eq i32 %x, 7
  br i1 %same, label %then, label %else
then:
  %next = add i32 %x, 1
  call void @use(i32 %next, i1 %differs)
  ret void
else:
  call void @use(i32 %x, i1 %differs)
  ret void
}

; CHECK-LABEL: @cases(
; CHECK: call void @use(i32 1)
; CHECK: call void @use(i32 %x)
define void @cases(i32 %x) {
  switch i32 %x, label %done [ i32 1, label %one  i32 2, label %two  i32 3, label %two ]
one:
  call void @use(i32 %x)
  ret void
two:
  call void @use(i32 %x)
  ret void
done:
  ret void
}

; CHECK-LABEL: @assumed(
; CHECK: call void @use(i32 %x)
; CHECK: call void @use(i32 3)
define void @assumed(i32 %x, i1 %other) {
  call void @use(i32 %x)
  %same = icmp eq i32 %x, 3
  %both = and i1 %same, %other
  call void @llvm.assume(i1 %both)
  call void @use(i32 %x)
  ret void
}

; CHECK-LABEL: @floats(
; CHECK: call void @use(float 2.000000e+00, float %zero)
define void @floats(float %two, float %zero) {
  %a = fcmp oeq float %two, 2.0
  %b = fcmp oeq float %zero, 0.0
  call void @llvm.assume(i1 %a)
  call void @llvm.assume(i1 %b)
  call void @use(float %two, float %zero)
  ret void
}

; CHECK-LABEL: @equal_pointers_stay_apart(
; CHECK: store i32 1, ptr %q
define void @equal_pointers_stay_apart(ptr %p, ptr %q) {
  %same = icmp eq ptr %p, %q
  call void @llvm.assume(i1 %same)
  store i32 1, ptr %q
  ret void
}

; CHECK-LABEL: @constant_at_that_address(
; CHECK: call void @use(ptr %p, i32 20)
define void @constant_at_that_address(ptr %p) {
  %same = icmp eq ptr %p, @table
  call void @llvm.assume(i1 %same)
  %second = getelementptr i32, ptr %p, i64 1
  %value = load i32, ptr %second
  call void @use(ptr %p, i32 %value)
  ret void
}

; Another object may start where a constant ends.
; CHECK-LABEL: @constant_ends_at_that_address(
; CHECK: call void @use(ptr %p, i32 %value)
define void @constant_ends_at_that_address(ptr %p) {
  %same = icmp eq ptr %p, getelementptr (i8, ptr @zeros, i64 8)
  call void @llvm.assume(i1 %same)
  %value = load i32, ptr %p
  call void @use(ptr %p, i32 %value)
  ret void
}

; CHECK-LABEL: @dead_edge(
; CHECK-NOT: @use
; CHECK: ret i32 %x
define i32 @dead_edge(i32 %x) {
entry:
  %never = icmp ne i32 %x, %x
  br i1 %never, label %dead, label %join
dead:
  call void @use()
  br label %join
join:
  %result = phi i32 [ 0, %dead ], [ %x, %entry ]
  ret i32 %result
}

declare void @use(...)
