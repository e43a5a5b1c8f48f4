; What a noalias parameter promises outlasts the call, as an alias scope.
; RUN: opt -passes=inline,gvn %s -S | FileCheck %s

declare void @keep(ptr)
declare void @unknown()

define internal i32 @apart(ptr noalias %p, ptr %holder) {
  store i32 1, ptr %p
  %other = load ptr, ptr %holder
  store i32 2, ptr %other
  call void @unknown()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @uses_apart(
; CHECK-NEXT: call void @llvm.experimental.noalias.scope.decl(
; CHECK: ret i32 1
define i32 @uses_apart(ptr %a, ptr %b) {
  %r = call i32 @apart(ptr %a, ptr %b)
  ret i32 %r
}

define internal i32 @escaping(ptr noalias %p, ptr %holder) {
  store i32 1, ptr %p
  store ptr null, ptr %holder
  call void @unknown()
  %early = load i32, ptr %p
  call void @keep(ptr %p)
  store i32 2, ptr %p
  %other = load ptr, ptr %holder
  store i32 3, ptr %other
  %late = load i32, ptr %p
  %sum = add i32 %early, %late
  ret i32 %sum
}

; A pointer that is loaded after the parameter has escaped may be based on it.
; CHECK-LABEL: @uses_escaping(
; CHECK-NOT: %early
; CHECK: %late = load
define i32 @uses_escaping(ptr %a, ptr %b) {
  %r = call i32 @escaping(ptr %a, ptr %b)
  ret i32 %r
}

; That it is not captured does not keep a callee from holding a copy for a while.
define internal i32 @through_a_copy(ptr noalias captures(none) %p) {
  %slot = alloca ptr
  store volatile ptr %p, ptr %slot
  store i32 1, ptr %p
  %same = load volatile ptr, ptr %slot
  store i32 2, ptr %same
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @uses_a_copy(
; CHECK: ret i32 %v
define i32 @uses_a_copy(ptr %a) {
  %r = call i32 @through_a_copy(ptr %a)
  ret i32 %r
}

define internal void @twice(ptr noalias %from, ptr %to) {
  %first = load i8, ptr %from
  store i8 %first, ptr %to
  %second = load i8, ptr %from
  %sum = add i8 %first, %second
  store i8 %sum, ptr %to
  ret void
}

; The promise holds for one trip only: each trip reads what the last one wrote.
; CHECK-LABEL: @in_a_loop(
; CHECK: loop:
; CHECK: call void @llvm.experimental.noalias.scope.decl(
; CHECK: %sum = add i8 %first, %first
define void @in_a_loop(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %a = getelementptr i8, ptr %p, i64 %i
  %b = getelementptr i8, ptr %p, i64 %next
  call void @twice(ptr %a, ptr %b)
  %again = icmp ult i64 %next, 4
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define internal void @once(ptr noalias %from, ptr noalias %to) {
  %v = load i8, ptr %from
  store i8 %v, ptr %to
  ret void
}

; No load comes after a write, so a scope could change nothing.
; CHECK-LABEL: @nothing_to_gain(
; CHECK-NEXT: load i8, ptr %a, align 1{{$}}
define void @nothing_to_gain(ptr %a, ptr %b) {
  call void @once(ptr %a, ptr %b)
  ret void
}

declare void @look(...) memory(none)

; %q has too many uses to be followed, so it gets no scope. A pointer that may be %q is then in none.
define internal i8 @many_uses(i1 %c, ptr noalias %p, ptr noalias %q) {
  %either = select i1 %c, ptr %p, ptr %q
  store i8 1, ptr %either
  store i8 2, ptr %q
  %v = load i8, ptr %either
  call void (...) @look(ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q,
    ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q,
    ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q,
    ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q, ptr %q)
  ret i8 %v
}

; CHECK-LABEL: @uses_many(
; CHECK: ret i8 %v
define i8 @uses_many(i1 %c, ptr %a, ptr %b) {
  %r = call i8 @many_uses(i1 %c, ptr %a, ptr %b)
  ret i8 %r
}

; The caller's own parameter says as much, so a scope would add nothing.
; CHECK-LABEL: @already_apart(
; CHECK-NOT: scope
; CHECK: ret i32 1
define i32 @already_apart(ptr noalias %a, ptr %b) {
  %r = call i32 @apart(ptr %a, ptr %b)
  ret i32 %r
}

define internal void @scale(ptr noalias %factor, ptr %values, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %by = load i64, ptr %factor
  %product = mul i64 %i, %by
  %slot = getelementptr i64, ptr %values, i64 %i
  store i64 %product, ptr %slot
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The load comes after the store of the trip before, and so can leave the loop.
; CHECK-LABEL: @callee_with_a_loop(
; CHECK: load i64, ptr %a
; CHECK: loop:
; CHECK-NOT: load
; CHECK: ret void
define void @callee_with_a_loop(ptr %a, ptr %b, i64 %count) {
  call void @scale(ptr %a, ptr %b, i64 %count)
  ret void
}

define internal void @out_of_order(ptr noalias %from, ptr %to, i1 %c) {
entry:
  br i1 %c, label %read, label %done
write:
  store i8 %v, ptr %to
  br label %done
read:
  %v = load i8, ptr %from
  br label %write
done:
  ret void
}

; A jump to an earlier block is no loop.
; CHECK-LABEL: @jumps_back(
; CHECK-NOT: scope
; CHECK: ret void
define void @jumps_back(ptr %a, ptr %b, i1 %c) {
  call void @out_of_order(ptr %a, ptr %b, i1 %c)
  ret void
}
