; A loop with two entries is written as it is, with dominators first.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: OpPhi
; CHECK: OpPhi
define i32 @spin(i1 %c, i32 %n) {
entry:
  br i1 %c, label %left, label %right
done:
  ret i32 %next
left:
  %a = phi i32 [0, %entry], [%next, %right]
  br label %right
right:
  %b = phi i32 [1, %entry], [%a, %left]
  %next = add i32 %b, 3
  %more = icmp ult i32 %next, %n
  br i1 %more, label %left, label %done
}
