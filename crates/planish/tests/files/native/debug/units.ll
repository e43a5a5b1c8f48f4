; Several units in one module, with an enum as rustc describes it, and globals that are not simply in one place.
; RUN: llc -filetype=obj %s -o %t.o && llvm-dwarfdump-22 --verify %t.o
; RUN: llvm-dwarfdump-22 --debug-info %t.o | FileCheck %s

; CHECK: version = 0x0004
; CHECK: DW_AT_name ("first.rs")
; CHECK: DW_AT_name ("SPLIT")
; CHECK: DW_AT_location (DW_OP_constu 0x7, DW_OP_stack_value, DW_OP_piece 0x4, DW_OP_addr 0x0, DW_OP_piece 0x4)
; CHECK: DW_AT_name ("FOLDED")
; CHECK: DW_AT_const_value (-3)
; CHECK: DW_AT_name ("GONE")
; CHECK-NOT: DW_AT_location
; CHECK: DW_TAG_inlined_subroutine
; CHECK-NEXT: DW_AT_abstract_origin ({{.*}} "inner")
; CHECK: DW_AT_name ("Reading")
; CHECK: DW_TAG_variant_part
; CHECK-NEXT: DW_AT_discr ([[TAG:0x[0-9a-f]+]])
; CHECK: [[TAG]]: DW_TAG_member
; CHECK: DW_TAG_variant
; CHECK-NEXT: DW_AT_discr_value (-1)
; CHECK: DW_AT_name ("Missing")
; CHECK: DW_TAG_variant
; CHECK-NOT: DW_AT_discr_value
; CHECK: DW_AT_name ("Taken")

; The inlined function stays in its own unit. The third unit asks for nothing.
; CHECK: DW_AT_name ("second.rs")
; CHECK: DW_AT_name ("inner")
; CHECK: DW_AT_inline (DW_INL_inlined)
; CHECK-NOT: silent

; RUN: sed 's/i32 7, !"Unused", i32 0/i32 7, !"Dwarf Version", i32 3/' %s | not llc -filetype=obj -o %t.o 2>&1 | FileCheck %s --check-prefix=OLD
; OLD: DWARF 3 is not supported
; RUN: sed 's/i32 7, !"Unused", i32 0/i32 7, !"DWARF64", i32 1/' %s | not llc -filetype=obj -o %t.o 2>&1 | FileCheck %s --check-prefix=LONG
; LONG: "DWARF64" is not supported
; RUN: sed 's/elements: !{!23, !24}/elements: !{!21, !21}/' %s | not llc -filetype=obj -o %t.o 2>&1 | FileCheck %s --check-prefix=CYCLE
; CYCLE: its debug info contains itself

target triple = "x86_64-unknown-linux-gnu"

@upper = global i32 1, !dbg !10

define void @outer() !dbg !30 {
  store volatile i32 1, ptr @upper, !dbg !DILocation(line: 8, scope: !31, inlinedAt: !DILocation(line: 2, scope: !30))
  ret void, !dbg !DILocation(line: 3, scope: !30)
}

define void @silent() !dbg !32 {
  ret void, !dbg !DILocation(line: 1, scope: !32)
}

!llvm.dbg.cu = !{!0, !1, !2}
!llvm.module.flags = !{!3, !4}

!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !5, emissionKind: FullDebug, globals: !{!10, !11, !13, !14})
!1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !6, emissionKind: FullDebug)
!2 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !DIFile(filename: "silent.rs", directory: ""), emissionKind: NoDebug)
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 7, !"Unused", i32 0}
!5 = !DIFile(filename: "first.rs", directory: "/src")
!6 = !DIFile(filename: "second.rs", directory: "/elsewhere")
!7 = !DIBasicType(name: "i32", size: 32, encoding: DW_ATE_signed)
!8 = !DISubroutineType(types: !{null})
!10 = !DIGlobalVariableExpression(var: !12, expr: !DIExpression(DW_OP_LLVM_fragment, 32, 32))
!11 = !DIGlobalVariableExpression(var: !12, expr: !DIExpression(DW_OP_constu, 7, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 32))
!12 = distinct !DIGlobalVariable(name: "SPLIT", scope: !0, type: !20)
!13 = !DIGlobalVariableExpression(var: !15, expr: !DIExpression(DW_OP_constu, 18446744073709551613, DW_OP_stack_value))
!14 = !DIGlobalVariableExpression(var: !16, expr: !DIExpression())
!15 = distinct !DIGlobalVariable(name: "FOLDED", scope: !0, type: !7)
!16 = distinct !DIGlobalVariable(name: "GONE", scope: !0, type: !7)
!20 = !DICompositeType(tag: DW_TAG_structure_type, name: "Reading", size: 64, elements: !{!21})
!21 = distinct !DICompositeType(tag: DW_TAG_variant_part, scope: !20, size: 64, elements: !{!23, !24}, discriminator: !22)
!22 = !DIDerivedType(tag: DW_TAG_member, scope: !20, baseType: !7, size: 32, flags: DIFlagArtificial)
!23 = !DIDerivedType(tag: DW_TAG_member, name: "Missing", scope: !21, baseType: !7, size: 32, offset: 32, extraData: i32 -1)
!24 = !DIDerivedType(tag: DW_TAG_member, name: "Taken", scope: !21, baseType: !7, size: 32, offset: 32)
!30 = distinct !DISubprogram(name: "outer", file: !5, line: 1, type: !8, spFlags: DISPFlagDefinition, unit: !0)
!31 = distinct !DISubprogram(name: "inner", file: !6, line: 7, type: !8, spFlags: DISPFlagDefinition, unit: !1)
!32 = distinct !DISubprogram(name: "silent", type: !8, spFlags: DISPFlagDefinition, unit: !2)
