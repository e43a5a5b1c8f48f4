; Where variables are. Each call of @mark has the number of its line.
; RUN: llc -O2 -filetype=obj %s -o %t.o && llvm-dwarfdump-22 --verify %t.o
; RUN: bash %S/inputs/known.sh %t.o | FileCheck %s
; RUN: llc -O0 -filetype=obj %s -o %t.o && llvm-dwarfdump-22 --verify %t.o
; RUN: bash %S/inputs/known.sh %t.o | FileCheck %s --check-prefixes=CHECK,PLAIN
; RUN: sed 's/"Dwarf Version", i32 5/"Dwarf Version", i32 4/' %s | llc -O2 -filetype=obj -o %t.o
; RUN: bash %S/inputs/known.sh %t.o | FileCheck %s

; A constant holds from its record on, until paths that disagree meet.
; CHECK-NOT: line 1: x
; CHECK: line 2: x is DW_OP_constu 0x5, DW_OP_stack_value
; CHECK-NEXT: line 3: x is DW_OP_constu 0x6, DW_OP_stack_value
; CHECK-NEXT: line 4: x is DW_OP_constu 0x5, DW_OP_stack_value
; CHECK-NOT: line 5: x

; It holds in a loop only if the way round leaves it alone.
; CHECK: line 6: x is DW_OP_constu 0x7, DW_OP_stack_value
; CHECK-NOT: line 7: x

; Without optimisation, a value that is in a register is copied to the frame.
; PLAIN: line 8: x is DW_OP_fbreg -{{[0-9]+}}, DW_OP_deref_size 0x4, DW_OP_stack_value
; CHECK-NOT: line 8: x

; What is not known of a variable is left empty, and a fragment ends what it overlaps.
; CHECK: line 9: pair is DW_OP_constu 0x1, DW_OP_stack_value, DW_OP_piece 0x4, DW_OP_piece 0x4
; CHECK-NEXT: line 10: pair is DW_OP_constu 0x1, DW_OP_stack_value, DW_OP_piece 0x4, DW_OP_fbreg -{{[0-9]+}}, DW_OP_piece 0x4
; CHECK-NEXT: line 11: pair is DW_OP_constu 0x0, DW_OP_stack_value
; CHECK-NEXT: line 12: pair is DW_OP_piece 0x4, DW_OP_constu 0x2, DW_OP_stack_value, DW_OP_piece 0x4

; A variable that has all its stores is in its memory. One that has lost a store is not.
; RUN: llvm-dwarfdump-22 -n kept -n stale -n passed %t.o | FileCheck %s --check-prefix=SLOTS
; SLOTS: DW_AT_name ("passed")
; SLOTS: DW_AT_location (DW_OP_fbreg +0)
; SLOTS: DW_AT_name ("kept")
; SLOTS: DW_AT_location (DW_OP_fbreg -{{[0-9]+}})
; SLOTS: DW_AT_name ("stale")
; SLOTS-NOT: DW_AT_location

target triple = "x86_64-unknown-linux-gnu"

declare i1 @mark(i32)
declare void @escape(ptr)

define void @walk(i32 %n, ptr byval(i64) %passed) !dbg !10 {
  %half = alloca i32
  %kept = alloca i32, !DIAssignID !30
    #dbg_assign(i1 poison, !13, !DIExpression(), !30, ptr %kept, !DIExpression(), !20)
  %stale = alloca i32, !DIAssignID !31
    #dbg_assign(i1 poison, !14, !DIExpression(), !31, ptr %stale, !DIExpression(), !20)
    #dbg_declare(ptr %passed, !15, !DIExpression(), !20)
  store i32 1, ptr %kept, !DIAssignID !32
    #dbg_assign(i32 1, !13, !DIExpression(), !32, ptr %kept, !DIExpression(), !20)
    #dbg_assign(i32 1, !14, !DIExpression(), !33, ptr %stale, !DIExpression(), !20)
  call void @escape(ptr %kept)
  call void @escape(ptr %stale)
  call void @escape(ptr %half)
  call i1 @mark(i32 1), !dbg !20
    #dbg_value(i32 5, !11, !DIExpression(), !20)
  %which = call i1 @mark(i32 2), !dbg !DILocation(line: 2, scope: !10)
  br i1 %which, label %left, label %right

left:
    #dbg_value(i32 6, !11, !DIExpression(), !20)
  call i1 @mark(i32 3), !dbg !DILocation(line: 3, scope: !10)
  br label %join

right:
  call i1 @mark(i32 4), !dbg !DILocation(line: 4, scope: !10)
  br label %join

join:
  call i1 @mark(i32 5), !dbg !DILocation(line: 5, scope: !10)
    #dbg_value(i32 7, !11, !DIExpression(), !20)
  br label %steady

steady:
  %again = call i1 @mark(i32 6), !dbg !DILocation(line: 6, scope: !10)
  br i1 %again, label %steady, label %changing

changing:
  %more = call i1 @mark(i32 7), !dbg !DILocation(line: 7, scope: !10)
    #dbg_value(i32 8, !11, !DIExpression(), !20)
  br i1 %more, label %changing, label %end

end:
  %twice = shl i32 %n, 1
    #dbg_value(i32 %twice, !11, !DIExpression(), !20)
  call i1 @mark(i32 8), !dbg !DILocation(line: 8, scope: !10)
    #dbg_value(i32 poison, !11, !DIExpression(), !20)
    #dbg_value(i32 1, !12, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !20)
  call i1 @mark(i32 9), !dbg !DILocation(line: 9, scope: !10)
    #dbg_value(ptr %half, !12, !DIExpression(DW_OP_deref, DW_OP_LLVM_fragment, 32, 32), !20)
  call i1 @mark(i32 10), !dbg !DILocation(line: 10, scope: !10)
    #dbg_value(i64 0, !12, !DIExpression(), !20)
  call i1 @mark(i32 11), !dbg !DILocation(line: 11, scope: !10)
    #dbg_value(i32 2, !12, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !20)
  call i1 @mark(i32 12), !dbg !DILocation(line: 12, scope: !10)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1, !2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !DIFile(filename: "walk.c", directory: "")
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!10 = distinct !DISubprogram(name: "walk", file: !3, line: 1, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocalVariable(name: "x", scope: !10, type: !4)
!12 = !DILocalVariable(name: "pair", scope: !10, type: !5)
!13 = !DILocalVariable(name: "kept", scope: !10, type: !4)
!14 = !DILocalVariable(name: "stale", scope: !10, type: !4)
!15 = !DILocalVariable(name: "passed", arg: 2, scope: !10, type: !5)
!20 = !DILocation(line: 1, scope: !10)
!30 = distinct !DIAssignID()
!31 = distinct !DIAssignID()
!32 = distinct !DIAssignID()
!33 = distinct !DIAssignID()
