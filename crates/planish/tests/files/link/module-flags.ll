; Each flag is merged by its behaviour, and other lists are joined.
; RUN: llvm-link -S %s %S/inputs/module-flags.ll 2> %t | FileCheck %s
; RUN: FileCheck %s --check-prefix=WARNING < %t

target triple = "x86_64-unknown-linux-gnu"
!llvm.module.flags = !{!0, !1, !2, !3, !4, !5, !6}
!llvm.ident = !{!7}
!0 = !{i32 2, !"warning", i32 1}
!1 = !{i32 1, !"override", i32 1}
!2 = !{i32 5, !"append", !{!"a"}}
!3 = !{i32 6, !"unique", !{!"a"}}
!4 = !{i32 7, !"max", i32 1}
!5 = !{i32 8, !"min", i32 2}
!6 = !{i32 8, !"min here only", i32 2}
!7 = !{!"compiler"}

; WARNING: warning: {{.*}} the target triple 'x86_64-pc-linux-gnu' gives way
; WARNING: warning: {{.*}} the module flag "warning" has another value

; CHECK: !llvm.ident = !{!{{[0-9]+}}}
; CHECK: !{i32 2, !"warning", i32 1}
; CHECK: !{i32 4, !"override", i32 2}
; CHECK: !{!"a", !"a"}
; CHECK: !{!"a", !"b"}
; CHECK: !{i32 7, !"max", i32 2}
; CHECK: !{i32 8, !"min", i32 1}
; CHECK: !{i32 8, !"min here only", i32 0}
