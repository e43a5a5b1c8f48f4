; RUN: opt -passes=loop-unroll,licm -S %s | FileCheck %s
; A scope that an unrolled loop declared does not come to span the trips of the loop around it.

; CHECK: after:
; CHECK-NEXT: %v = load i32, ptr %p, align 4{{$}}
; CHECK-NEXT: store i32 %k, ptr %q, align 4{{$}}
define i32 @f(ptr %p, ptr %q) {
entry:
  br label %outer
outer:
  %k = phi i32 [ 0, %entry ], [ %k1, %after ]
  br label %inner
inner:
  %i = phi i32 [ 0, %outer ], [ %i1, %inner ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %i1 = add i32 %i, 1
  %c = icmp ult i32 %i1, 2
  br i1 %c, label %inner, label %after
after:
  %v = load i32, ptr %p, !alias.scope !0
  store i32 %k, ptr %q, !noalias !0
  %k1 = add i32 %k, %v
  %d = icmp ult i32 %k1, 1000
  br i1 %d, label %outer, label %exit
exit:
  ret i32 %v
}
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
