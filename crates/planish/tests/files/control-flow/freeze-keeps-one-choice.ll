; RUN: opt -passes=jump-threading -S %s | FileCheck %s
; RUN: opt -passes=simplifycfg -S %s | FileCheck %s --check-prefix=FOLD

declare void @use(i1)
declare void @work()

; %above is poison if the sum overflows.
; CHECK-LABEL: @shared(
; CHECK: br i1 %known, label %join, label %other
define void @shared(i32 %x, i32 %y) {
  %next = add nsw i32 %x, 1
  %above = icmp sgt i32 %next, %y
  %known = icmp sgt i32 %x, %y
  br i1 %known, label %join, label %other
other:
  call void @work()
  br label %join
join:
  %frozen = freeze i1 %above
  br i1 %frozen, label %yes, label %no
yes:
  call void @use(i1 %frozen)
  ret void
no:
  ret void
}

; CHECK-LABEL: @number(
; CHECK: br i1 %c, label %join.copy, label %other
define void @number(i1 %c, i1 %d) {
entry:
  br i1 %c, label %join, label %other
other:
  call void @work()
  br label %join
join:
  %either = phi i1 [ true, %entry ], [ %d, %other ]
  %frozen = freeze i1 %either
  br i1 %frozen, label %yes, label %no
yes:
  call void @use(i1 %frozen)
  ret void
no:
  ret void
}

; FOLD-LABEL: @constant(
; FOLD: br i1 %frozen
define void @constant() {
  %frozen = freeze i1 poison
  br i1 %frozen, label %yes, label %no
yes:
  call void @work()
  ret void
no:
  call void @use(i1 %frozen)
  ret void
}
