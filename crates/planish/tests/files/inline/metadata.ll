; Each copy has its own alias scopes, and its own frame for a debugger.
; RUN: opt -passes=inline -S %s | FileCheck %s

define internal void @callee(ptr %p) !dbg !5 {
    #dbg_value(ptr %p, !7, !DIExpression(), !8)
  store i32 0, ptr %p, !noalias !10, !dbg !8
  ret void
}

; CHECK: #dbg_value(ptr %a, {{.*}}, [[FIRST:![0-9]+]])
; CHECK-NEXT: store i32 0, ptr %a, align 4, !dbg [[FIRST]], !noalias [[FIRST_SCOPES:![0-9]+]]
; CHECK-NEXT: #dbg_value(ptr %b,
; CHECK-NOT: !dbg [[FIRST]],
; CHECK-NOT: !noalias [[FIRST_SCOPES]]
; CHECK: ret void
; CHECK: [[FIRST]] = !DILocation(line: 2, scope: {{.*}}, inlinedAt: [[SITE:![0-9]+]])
; CHECK: [[SITE]] = distinct !DILocation(line: 9,
define void @caller(ptr %a, ptr %b) !dbg !6 {
  call void @callee(ptr %a), !dbg !9
  call void @callee(ptr %b), !dbg !9
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!5 = distinct !DISubprogram(name: "callee", file: !1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!6 = distinct !DISubprogram(name: "caller", file: !1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!7 = !DILocalVariable(name: "p", scope: !5)
!8 = !DILocation(line: 2, scope: !5)
!9 = !DILocation(line: 9, scope: !6)
!10 = !{!11}
!11 = distinct !{!11, !12}
!12 = distinct !{!12}
