; RUN: opt -passes=sroa -S %s | FileCheck %s

; The first field becomes a value on each path, and the volatile one keeps a slot of its own.
; CHECK: [[SLOT:%.*]] = alloca i32
; CHECK-NEXT: #dbg_value(i32 %x, [[PAIR:![0-9]+]], !DIExpression(DW_OP_LLVM_fragment, 0, 32)
; CHECK-NEXT: #dbg_declare(ptr [[SLOT]], [[PAIR]], !DIExpression(DW_OP_LLVM_fragment, 32, 32)
; CHECK: then:
; CHECK-NEXT: #dbg_value(i32 5, [[PAIR]], !DIExpression(DW_OP_LLVM_fragment, 0, 32)
; CHECK: [[PHI:%.*]] = phi i32
; CHECK-NEXT: #dbg_value(i32 [[PHI]], [[PAIR]], !DIExpression(DW_OP_LLVM_fragment, 0, 32)
define i32 @f(i32 %x, i1 %c) !dbg !3 {
entry:
  %pair = alloca { i32, i32 }
    #dbg_declare(ptr %pair, !5, !DIExpression(), !7)
  store i32 %x, ptr %pair
  %second = getelementptr i8, ptr %pair, i64 4
  store volatile i32 0, ptr %second
  br i1 %c, label %then, label %join
then:
  store i32 5, ptr %pair
  br label %join
join:
  %v = load i32, ptr %pair
  ret i32 %v
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "pair.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "pair", scope: !3, file: !1, line: 2, type: !6)
!6 = !DICompositeType(tag: DW_TAG_structure_type, name: "pair", size: 64, elements: !{})
!7 = !DILocation(line: 2, scope: !3)
