; RUN: opt -S --llvm-version=19 %s | FileCheck %s --check-prefix=V19
; RUN: opt -S --llvm-version=14 %s | FileCheck %s
; RUN: opt -S --llvm-version=7 %s | FileCheck %s --check-prefix=V7

@literal = private constant i8 0, !dbg !7

declare !dbg !9 void @described()

; V19: #dbg_value(i32 %a,
; CHECK: call void @llvm.dbg.value(metadata i32 %a, metadata !{{[0-9]+}}, metadata !DIExpression()), !dbg
; CHECK: call void @llvm.dbg.value(metadata !DIArgList(i32 %a, i32 %a),
; CHECK: call void @described(), !dbg
; V7: call void @llvm.dbg.value(metadata i32 %a,
; V7: call void @llvm.dbg.value(metadata i1 undef,
define void @f(i32 %a) !dbg !3 {
    #dbg_value(i32 %a, !4, !DIExpression(), !6)
    #dbg_value(!DIArgList(i32 %a, i32 %a), !4, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !6)
  call void @described()
  ret void
}

; V7: !expressions = !{!DIExpression(), !DIExpression(DW_OP_deref)}
!expressions = !{!DIExpression(DW_OP_LLVM_convert, 8, DW_ATE_signed), !DIExpression(DW_OP_deref)}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

; V19: !DIGlobalVariable(scope:
; CHECK: !DIGlobalVariable(name: "<unnamed>",
; V19: language: DW_LANG_C17
; CHECK: language: DW_LANG_C11
; V7: !DISubprogram(name: "f", {{.*}} isDefinition: true
!0 = distinct !DICompileUnit(language: DW_LANG_C17, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !10, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "a", scope: !3, type: !5)
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocation(line: 1, scope: !3)
!7 = !DIGlobalVariableExpression(var: !8, expr: !DIExpression())
!8 = distinct !DIGlobalVariable(scope: null, file: !1, type: !5, isLocal: true, isDefinition: true)
!9 = !DISubprogram(name: "described", file: !1, type: !10, spFlags: 0)
!10 = !DISubroutineType(types: !{null})
