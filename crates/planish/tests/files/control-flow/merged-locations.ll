; An instruction that does the work of two claims only what their locations share.
; RUN: opt -passes='simplifycfg<hoist-common-insts>' -S %s | FileCheck %s

declare void @step(i32)

; CHECK: call void @step(i32 0), !dbg ![[NO_LINE:[0-9]+]]
; CHECK: call void @step(i32 1), !dbg ![[ONE_LINE:[0-9]+]]
; CHECK: ![[FUNCTION:[0-9]+]] = distinct !DISubprogram
; CHECK: ![[NO_LINE]] = !DILocation(line: 0, scope: ![[FUNCTION]])
; CHECK: ![[ONE_LINE]] = !DILocation(line: 8, scope: ![[FUNCTION]])
define void @f(i1 %c) !dbg !3 {
  br i1 %c, label %a, label %b
a:
  call void @step(i32 0), !dbg !DILocation(line: 4, column: 2, scope: !4)
  call void @step(i32 1), !dbg !DILocation(line: 8, column: 2, scope: !3)
  ret void
b:
  call void @step(i32 0), !dbg !DILocation(line: 6, column: 2, scope: !3)
  call void @step(i32 1), !dbg !DILocation(line: 8, column: 30, scope: !3)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "merge.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DILexicalBlock(scope: !3, file: !1, line: 3)
