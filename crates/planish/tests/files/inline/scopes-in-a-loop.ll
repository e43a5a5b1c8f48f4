; RUN: opt -passes=inline -S %s | FileCheck %s
; An alias scope without a declaration holds for one call, and so for one trip of the caller's loop.

define internal void @copy(ptr %to, ptr %from) {
  %value = load i32, ptr %from, !alias.scope !0
  store i32 %value, ptr %to, !noalias !0
  ret void
}

; CHECK-LABEL: @back_and_forth(
; CHECK: call void @llvm.experimental.noalias.scope.decl(metadata [[SCOPES:![0-9]+]])
; CHECK-NEXT: load i32, ptr %from, align 4, !alias.scope [[SCOPES]]
define void @back_and_forth(ptr %a, ptr %b) {
entry:
  br label %loop
loop:
  %to = phi ptr [ %a, %entry ], [ %from, %loop ]
  %from = phi ptr [ %b, %entry ], [ %to, %loop ]
  call void @copy(ptr %to, ptr %from)
  %again = icmp eq ptr %to, %a
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @once(
; CHECK-NEXT: load i32, ptr %b, align 4, !alias.scope
define void @once(ptr %a, ptr %b) {
  call void @copy(ptr %a, ptr %b)
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
