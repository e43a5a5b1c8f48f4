; RUN: opt -passes=jump-threading,simplifycfg -S %s | FileCheck %s

declare void @work()
declare void @together() convergent

; CHECK-LABEL: @known_on_one_path(
; CHECK-NOT: phi i1
; CHECK: ret i8
define i8 @known_on_one_path(i1 %a, i1 %b, i8 %x) {
entry:
  br i1 %a, label %decides, label %join
decides:
  call void @work()
  br label %join
join:
  %ok = phi i1 [ true, %decides ], [ %b, %entry ]
  %next = add i8 %x, 1
  call void @work()
  br i1 %ok, label %yes, label %no
yes:
  call void @work()
  ret i8 %next
no:
  ret i8 0
}

; CHECK-LABEL: @threads_stay_together(
; CHECK: phi i1
; CHECK: ret i8
define i8 @threads_stay_together(i1 %a, i1 %b, i8 %x) {
entry:
  br i1 %a, label %decides, label %join
decides:
  call void @work()
  br label %join
join:
  %ok = phi i1 [ true, %decides ], [ %b, %entry ]
  %next = add i8 %x, 1
  call void @together()
  br i1 %ok, label %yes, label %no
yes:
  call void @work()
  ret i8 %next
no:
  ret i8 0
}
