; Comparisons that follow from the branches and the assumptions above them, and some that do not.
; RUN: opt -passes=constraint-elimination %s -S | FileCheck %s

declare void @use(i1)

; CHECK-LABEL: @chain(
; CHECK: @use(i1 true)
; CHECK: @use(i1 false)
; CHECK: @use(i1 false)
; CHECK: @use(i1 %q4)
; CHECK: @use(i1 %q5)
define void @chain(i32 %a, i32 %b, i32 %c) {
entry:
  %c1 = icmp ult i32 %a, %b
  br i1 %c1, label %b1, label %out
b1:
  %c2 = icmp ule i32 %b, %c
  br i1 %c2, label %b2, label %out
b2:
  %q1 = icmp ult i32 %a, %c
  call void @use(i1 %q1)
  %q2 = icmp eq i32 %a, %c
  call void @use(i1 %q2)
  %q3 = icmp ule i32 %c, %a
  call void @use(i1 %q3)
  %q4 = icmp slt i32 %a, %c
  call void @use(i1 %q4)
  %q5 = icmp ult i32 %b, %c
  call void @use(i1 %q5)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @offsets(
; CHECK: @use(i1 true)
; CHECK: @use(i1 %q2)
define void @offsets(i64 %i, i64 %n) {
entry:
  %end = add nuw i64 %i, 4
  %c1 = icmp ule i64 %end, %n
  br i1 %c1, label %b1, label %out
b1:
  %last = add i64 %i, 3
  %q1 = icmp ult i64 %last, %n
  call void @use(i1 %q1)
  %past = add i64 %i, 4
  %q2 = icmp ult i64 %past, %n
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @sum_may_wrap(
; CHECK: @use(i1 %q1)
define void @sum_may_wrap(i8 %i, i8 %n) {
entry:
  %end = add i8 %i, 4
  %c1 = icmp ule i8 %end, %n
  br i1 %c1, label %b1, label %out
b1:
  %q1 = icmp ult i8 %i, %n
  call void @use(i1 %q1)
  br label %out
out:
  ret void
}

; The first branch shows that the sum has not wrapped.
; CHECK-LABEL: @sum_was_tested(
; CHECK: @use(i1 true)
define void @sum_was_tested(i8 %i, i8 %k, i8 %n) {
entry:
  %end = add i8 %i, %k
  %c1 = icmp uge i8 %end, %i
  br i1 %c1, label %b1, label %out
b1:
  %c2 = icmp ule i8 %end, %n
  br i1 %c2, label %b2, label %out
b2:
  %q1 = icmp ule i8 %k, %n
  call void @use(i1 %q1)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @difference(
; CHECK: @use(i1 %q1)
; CHECK: @use(i1 true)
; CHECK: @use(i1 true)
define void @difference(i64 %i, i64 %n, i64 %k) {
entry:
  %left = sub i64 %n, %i
  %q1 = icmp ule i64 %left, %n
  call void @use(i1 %q1)
  %c1 = icmp ule i64 %i, %n
  br i1 %c1, label %b1, label %out
b1:
  %q2 = icmp ule i64 %left, %n
  call void @use(i1 %q2)
  %c2 = icmp ult i64 %k, %left
  br i1 %c2, label %b2, label %out
b2:
  %at = add i64 %i, %k
  %q3 = icmp ult i64 %at, %n
  call void @use(i1 %q3)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @last_element(
; CHECK: @use(i1 %q1)
; CHECK: @use(i1 true)
define void @last_element(i64 %n) {
entry:
  %last = add i64 %n, -1
  %q1 = icmp ult i64 %last, %n
  call void @use(i1 %q1)
  %c1 = icmp ne i64 %n, 0
  br i1 %c1, label %b1, label %out
b1:
  %q2 = icmp ult i64 %last, %n
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @not_equal(
; CHECK: @use(i1 %q1)
; CHECK: @use(i1 true)
define void @not_equal(i32 %i, i32 %n, i32 %m) {
entry:
  %c1 = icmp ule i32 %i, %n
  br i1 %c1, label %b1, label %out
b1:
  %c2 = icmp ule i32 %n, %m
  br i1 %c2, label %b2, label %out
b2:
  %q1 = icmp ult i32 %i, %m
  call void @use(i1 %q1)
  %c3 = icmp ne i32 %i, %n
  br i1 %c3, label %b3, label %out
b3:
  %q2 = icmp ult i32 %i, %m
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @signed_to_unsigned(
; CHECK: @use(i1 %q1)
; CHECK: @use(i1 true)
define void @signed_to_unsigned(i32 %i, i32 %n) {
entry:
  %c1 = icmp slt i32 %i, %n
  br i1 %c1, label %b1, label %out
b1:
  %q1 = icmp ult i32 %i, %n
  call void @use(i1 %q1)
  %c2 = icmp sge i32 %i, 0
  br i1 %c2, label %b2, label %out
b2:
  %wide = sext i32 %i to i64
  %length = zext i32 %n to i64
  %q2 = icmp ult i64 %wide, %length
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @assumed(
; CHECK: @use(i1 %q1)
; CHECK: @use(i1 true)
define void @assumed(i32 %a, i32 %b, i32 %c) {
entry:
  %c1 = icmp slt i32 %a, %b
  br i1 %c1, label %b1, label %out
b1:
  %q1 = icmp slt i32 %a, %c
  call void @use(i1 %q1)
  %known = icmp slt i32 %b, %c
  call void @llvm.assume(i1 %known)
  %q2 = icmp slt i32 %a, %c
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @only_on_its_path(
; CHECK: @use(i1 true)
; CHECK: @use(i1 %q2)
define void @only_on_its_path(i32 %a, i32 %b) {
entry:
  %less = icmp ult i32 %a, %b
  br i1 %less, label %then, label %join
then:
  %q1 = icmp ule i32 %a, %b
  call void @use(i1 %q1)
  br label %join
join:
  %q2 = icmp ule i32 %a, %b
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @pointers(
; CHECK: @use(i1 true)
; CHECK: @use(i1 %q2)
define void @pointers(ptr %p, ptr %end, i64 %i) {
entry:
  %limit = getelementptr inbounds i32, ptr %p, i64 8
  %c1 = icmp ule ptr %limit, %end
  br i1 %c1, label %b1, label %out
b1:
  %c2 = icmp ult i64 %i, 8
  br i1 %c2, label %b2, label %out
b2:
  %inside = getelementptr inbounds nuw i32, ptr %p, i64 %i
  %q1 = icmp ult ptr %inside, %end
  call void @use(i1 %q1)
  %before = getelementptr i32, ptr %p, i64 -1
  %q2 = icmp ult ptr %before, %end
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @overflow(
; CHECK: @use(i1 false)
; CHECK: @use(i1 %q2)
define void @overflow(i32 %a, i32 %b) {
entry:
  %next = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 1)
  %skip = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 2)
  %c1 = icmp slt i32 %a, %b
  br i1 %c1, label %b1, label %out
b1:
  %q1 = extractvalue { i32, i1 } %next, 1
  call void @use(i1 %q1)
  %q2 = extractvalue { i32, i1 } %skip, 1
  call void @use(i1 %q2)
  br label %out
out:
  ret void
}
