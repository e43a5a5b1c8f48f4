; Old forms of metadata get today's, and what cannot be kept is dropped.
; RUN: opt -S %s | FileCheck %s
; RUN: planish upgrade - < %s | opt -S | FileCheck %s

; CHECK: store i32 %x, ptr %p, align 4, !tbaa ![[TAG:[0-9]+]], !note ![[NOTE:[0-9]+]]
; CHECK: br i1 %c, label %loop, label %done, !llvm.loop ![[LOOP:[0-9]+]]{{$}}
define void @f(i32* %p, i32 %x, i1 %c) {
  br label %loop
loop:
  store i32 %x, i32* %p, !tbaa !1, !note !{i32 %x, metadata !"text"}
  br i1 %c, label %loop, label %done, !llvm.loop !2, !prof !4
done:
  ret void
}

; CHECK: !llvm.linker.options = !{![[OPTION:[0-9]+]]}
; CHECK-DAG: !{i32 8, !"PIC Level", i32 2}
; CHECK-DAG: ![[OPTION]] = !{!"-lz"}
; CHECK-DAG: ![[TAG]] = !{![[INT:[0-9]+]], ![[INT]], i64 0}
; CHECK-DAG: ![[NOTE]] = !{null, !"text"}
; CHECK-DAG: ![[LOOP]] = distinct !{![[LOOP]], ![[HINT:[0-9]+]]}
; CHECK-DAG: ![[HINT]] = !{!"llvm.loop.interleave.count", i32 4}
!llvm.module.flags = !{!5, !6}
!0 = metadata !{metadata !"root"}
!1 = metadata !{metadata !"int", metadata !0}
!2 = metadata !{metadata !2, metadata !3}
!3 = metadata !{metadata !"llvm.vectorizer.unroll", i32 4}
!4 = metadata !{metadata !"branch_weights", i32 1}
!5 = metadata !{i32 1, metadata !"PIC Level", i32 2}
!6 = metadata !{i32 6, metadata !"Linker Options", metadata !{metadata !{metadata !"-lz"}}}
