; RUN: opt -passes=adce -S %s | FileCheck %s --check-prefix=ADCE
; RUN: opt -passes=tailcallelim -S %s | FileCheck %s --check-prefix=TAIL
; RUN: opt -passes=reassociate,instsimplify -S %s | FileCheck %s --check-prefix=CHAIN

declare void @keep(ptr)

; ADCE-LABEL: @unused_counter(
; ADCE-NOT: %count
; ADCE: br i1 %again
define void @unused_counter(i1 %again) {
entry:
  br label %loop
loop:
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %count, 1
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; TAIL-LABEL: @gcd(
; TAIL-NOT: call
; TAIL-LABEL: @lends_its_stack(
; TAIL-NOT: tail call
define i8 @gcd(i8 %a, i8 %b) {
  %done = icmp eq i8 %b, 0
  br i1 %done, label %end, label %more
more:
  %rest = urem i8 %a, %b
  %r = call i8 @gcd(i8 %b, i8 %rest)
  ret i8 %r
end:
  ret i8 %a
}

define void @lends_its_stack() {
  %slot = alloca i8
  call void @keep(ptr %slot)
  ret void
}

; CHAIN-LABEL: @constants_meet(
; CHAIN: add i32 %{{.*}}, 7
define i32 @constants_meet(i32 %a, i32 %b) {
  %x = add nsw i32 %a, 3
  %y = add nsw i32 %b, 4
  %sum = add nsw i32 %x, %y
  ret i32 %sum
}
