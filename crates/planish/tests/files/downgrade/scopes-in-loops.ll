; Before LLVM 12 a scope holds for the whole function, which one that is declared in a loop does not.
; RUN: opt -S --llvm-version=11 %s | FileCheck %s

define void @f(ptr %p, ptr %q, i1 %again) {
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  br label %loop
loop:
  call void @llvm.experimental.noalias.scope.decl(metadata !1)
; CHECK: store i8 0, i8* %p, align 1, !noalias
; CHECK: store i8 1, i8* %q, align 1{{$}}
  store i8 0, ptr %p, !noalias !0
  store i8 1, ptr %q, !noalias !1
  br i1 %again, label %loop, label %done
done:
  ret void
}

!0 = !{!2}
!1 = !{!3}
!2 = distinct !{!2, !4}
!3 = distinct !{!3, !4}
!4 = distinct !{!4}
