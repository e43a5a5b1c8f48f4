source_filename = "everything"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm "nop"

%list = type { i32, ptr }
%hidden = type opaque
$group = comdat largest

@text = private unnamed_addr constant [4 x i8] c"a\FF\22\00", section "words", align 2
@numbers = global [3 x i16] [i16 -1, i16 0, i16 7], comdat($group), !dbg !10
@ring = thread_local(initialexec) global %list { i32 1, ptr getelementptr inbounds (i8, ptr @ring, i64 8) }
@floats = global <{ half, double, x86_fp80, fp128 }> <{ half 0xH7E01, double -0.0, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000 }>
@wide = global [2 x i129] [i129 -2, i129 18446744073709551616]
@least = addrspace(3) global i64 -9223372036854775808
@lanes = global <4 x i32> splat (i32 9)
@label = global ptr blockaddress(@control, %again)
@distance = global i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @numbers to i64))
@elsewhere = extern_weak hidden global %hidden
@other = weak alias i16, ptr @numbers
@chosen = ifunc void (), ptr @choose

declare i32 @personality(...)
declare preserve_mostcc noundef range(i32 0, 9) i32 @callee(ptr byval(%list) align 8, ptr captures(none) initializes((0, 4)), ...) #0

define ptr @choose() gc "shadow-stack" prefix i32 1 {
  ret ptr null
}

define <2 x float> @values(i32 %a, <2 x float> %v, ptr %p) !dbg !4 {
  %slot = alloca %list, i32 %a, align 16
    #dbg_declare(ptr %slot, !7, !DIExpression(), !9)
  %sum = add nuw nsw i32 %a, 1, !dbg !9
    #dbg_value(!DIArgList(i32 %a, i32 %sum), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
  %wide = zext nneg i32 %sum to i64, !dbg !9
    #dbg_value(i64 %wide, !7, !DIExpression(), !9)
  %less = icmp samesign ult i64 %wide, 5
  %field = getelementptr inbounds nuw %list, ptr %slot, i64 %wide, i32 1
  %loaded = load atomic volatile i32, ptr %field syncscope("agent") acquire, align 4, !range !13
  store i32 %loaded, ptr %p, align 1, !private !13
  %pair = cmpxchg weak ptr %p, i32 %a, i32 %sum acq_rel monotonic, align 8
  %old = extractvalue { i32, i1 } %pair, 0
  %again = insertvalue { i32, i1 } %pair, i1 %less, 1
  %greatest = atomicrmw fmax ptr %p, float 1.0 seq_cst, align 4
  fence release
  %negated = fneg nnan <2 x float> %v
  %lane = extractelement <2 x float> %negated, i32 %old
  %put = insertelement <2 x float> poison, float %lane, i64 1
  %mixed = shufflevector <2 x float> %put, <2 x float> %v, <2 x i32> <i32 poison, i32 2>
  %frozen = freeze <2 x float> %mixed
  %next = va_arg ptr %p, i32
  %result = select fast i1 %less, <2 x float> %frozen, <2 x float> zeroinitializer
  ret <2 x float> %result
}

define i32 @control(i32 %a, ptr %p) personality ptr @personality {
entry:
  switch i32 %a, label %late [ i32 1, label %jump
                               i32 -2, label %asm ]
early:
  %ahead = mul i32 %called, %called
  br label %again
again:
  %count = phi i32 [ 0, %jump ], [ %ahead, %early ], [ %more, %again ]
  %more = add i32 %count, 1
  %done = icmp eq i32 %more, 9
  br i1 %done, label %exit, label %again, !llvm.loop !14
jump:
  indirectbr ptr %p, [label %again]
asm:
  callbr void asm sideeffect "", "r,!i"(i32 %a) to label %exit [label %late]
late:
  %called = invoke preserve_mostcc i32 (ptr, ptr, ...) @callee(ptr byval(%list) align 8 %p, ptr null, double 2.0) [ "deopt"(i32 %a) ]
      to label %early unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr @text filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
exit:
  %last = musttail call i32 @control(i32 %a, ptr %p)
  ret i32 %last
}

define void @funclets() personality ptr @personality {
  invoke void @funclets() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %clean
handler:
  %catch = catchpad within %switch [ptr null, i32 64]
  catchret from %catch to label %done
clean:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
done:
  unreachable
}

attributes #0 = { cold memory(read, argmem: readwrite) uwtable(sync) "key"="value" "bare" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug, globals: !2)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{!10}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "values", file: !1, line: 1, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !6)
!6 = !{null, !8}
!7 = !DILocalVariable(name: "x", scope: !4, file: !1, line: 2, type: !8)
!8 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!9 = !DILocation(line: 2, column: 3, scope: !4)
!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "numbers", scope: !0, file: !1, type: !12, isDefinition: true)
!12 = !DICompositeType(tag: DW_TAG_array_type, baseType: !8, size: 192, elements: !{!DISubrange(count: 3, lowerBound: -1)})
!13 = !{i32 0, i32 100}
!14 = distinct !{!14, !{!"llvm.loop.mustprogress"}}
