; RUN: opt -passes=loop-rotate -S %s | FileCheck %s
; The body comes to stand before the header of the next trip, of which its scopes say nothing.

; CHECK-LABEL: @declared_in_header
; CHECK: body:
; CHECK: store i32 %next, ptr %{{.*}}, align 4{{$}}
; CHECK: load i32, {{.*}} !alias.scope
define void @declared_in_header(ptr %p, ptr %q, i32 %n) {
entry:
  br label %head
head:
  %from = phi ptr [ %p, %entry ], [ %to, %body ]
  %to = phi ptr [ %q, %entry ], [ %from, %body ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %v = load i32, ptr %from, !alias.scope !0
  %more = icmp slt i32 %v, %n
  br i1 %more, label %body, label %exit
body:
  %next = add i32 %v, 1
  store i32 %next, ptr %to, !noalias !0
  br label %head
exit:
  ret void
}

; CHECK-LABEL: @declared_before
; CHECK: body:
; CHECK: store i32 %next, {{.*}} !noalias
; CHECK: load i32, {{.*}} !alias.scope
define void @declared_before(ptr %from, ptr %to, i32 %n) {
entry:
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  br label %head
head:
  %v = load i32, ptr %from, !alias.scope !0
  %more = icmp slt i32 %v, %n
  br i1 %more, label %body, label %exit
body:
  %next = add i32 %v, 1
  store i32 %next, ptr %to, !noalias !0
  br label %head
exit:
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
