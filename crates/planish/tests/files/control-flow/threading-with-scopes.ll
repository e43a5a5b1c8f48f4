; RUN: opt -passes=jump-threading,licm -S %s | FileCheck %s
; A scope is still declared on each trip when only the copy of its block stays in the loop.

; CHECK: m.copy:
; CHECK-NEXT: scope.decl(metadata [[SCOPE:![0-9]+]])
; CHECK: after:
; CHECK-NEXT: %v = load i32, ptr %p, align 4, !alias.scope [[SCOPE]]
define void @h(ptr align 4 dereferenceable(4) %p, ptr %q, i32 %n) {
entry:
  br label %l
l:
  %k = phi i32 [0, %entry], [%k1, %after]
  %w = call i1 @ask(i32 0)
  br i1 %w, label %a, label %b
a:
  call i1 @ask(i32 %k)
  br label %m
b:
  br label %m
m:
  %t = phi i1 [true, %a], [false, %b]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  br i1 %t, label %y, label %z
y:
  call i1 @ask(i32 1)
  br label %after
z:
  call i1 @ask(i32 2)
  br label %e
after:
  %v = load i32, ptr %p, !alias.scope !0
  store i32 %k, ptr %q, !noalias !0
  %k1 = add i32 %k, %v
  %d = icmp ult i32 %k1, %n
  br i1 %d, label %l, label %e
e:
  ret void
}
declare i1 @ask(i32) memory(inaccessiblemem: readwrite) nounwind willreturn
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
