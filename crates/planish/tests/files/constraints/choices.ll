; Minima, saturating subtractions and the second halves of conditions that relations decide.
; RUN: opt -passes=constraint-elimination %s -S | FileCheck %s

declare void @use(i32)

; CHECK-LABEL: @ordered(
; CHECK: @use(i32 %a)
; CHECK: @use(i32 %signed)
; CHECK: %left = sub nuw i32 %c, %a
define void @ordered(i32 noundef %a, i32 %b, i32 noundef %c) {
  %first = icmp ule i32 %a, %b
  %second = icmp ule i32 %b, %c
  %both = and i1 %first, %second
  br i1 %both, label %then, label %out
then:
  %unsigned = call i32 @llvm.umin.i32(i32 %c, i32 %a)
  call void @use(i32 %unsigned)
  %signed = call i32 @llvm.smin.i32(i32 %c, i32 %a)
  call void @use(i32 %signed)
  %left = call i32 @llvm.usub.sat.i32(i32 %c, i32 %a)
  call void @use(i32 %left)
  br label %out
out:
  ret void
}

; CHECK-LABEL: @operand_may_be_undef(
; CHECK: @llvm.usub.sat
define i32 @operand_may_be_undef(i32 %a) {
  %more = add nuw i32 %a, 1
  %left = call i32 @llvm.usub.sat.i32(i32 %more, i32 %a)
  ret i32 %left
}

; CHECK-LABEL: @second_half(
; CHECK: %both = select i1 %first, i1 true, i1 false
; CHECK: %either = select i1 %first, i1 true, i1 %second
define i1 @second_half(i32 noundef %i, i32 noundef %n) {
  %next = add nuw i32 %i, 1
  %first = icmp ult i32 %next, %n
  %second = icmp ult i32 %i, %n
  %both = select i1 %first, i1 %second, i1 false
  %either = select i1 %first, i1 true, i1 %second
  %result = xor i1 %both, %either
  ret i1 %result
}

; More is known at the branch than at the comparison.
; CHECK-LABEL: @at_its_branch(
; CHECK: br i1 true, label %fits, label %out
; CHECK: ret i1 %inside
define i1 @at_its_branch(i32 %i, i32 %n) {
  %inside = icmp ult i32 %i, %n
  %end = add nuw i32 %i, 2
  %has_room = icmp ule i32 %end, %n
  br i1 %has_room, label %then, label %out
then:
  br i1 %inside, label %fits, label %out
fits:
  ret i1 false
out:
  ret i1 %inside
}
