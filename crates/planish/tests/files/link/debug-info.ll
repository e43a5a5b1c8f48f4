; Both units stay, a C++ type is kept once, and debug info keeps no global alive.
; RUN: llvm-link -S %s %S/inputs/debug-info.ll | FileCheck %s

define void @f() !dbg !3 {
    #dbg_value(ptr @f_unused, !5, !DIExpression(), !7)
  ret void, !dbg !7
}
@f_unused = internal global i32 0

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.cpp", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null})
!5 = !DILocalVariable(name: "v", scope: !3, type: !6)
!6 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "S", file: !1, size: 64, identifier: "_ZTS1S")
!7 = !DILocation(line: 1, scope: !3)

; CHECK-NOT: _unused
; CHECK: #dbg_value(ptr poison,
; CHECK: !llvm.dbg.cu = !{!{{[0-9]+}}, !{{[0-9]+}}}
; CHECK: identifier: "_ZTS1S"
; CHECK-NOT: identifier: "_ZTS1S"
