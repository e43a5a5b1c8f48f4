; RUN: opt -passes=tailcallelim -S %s | FileCheck %s
; Each trip of the loop stands for a new call.

; An alloca without a start marker is alive again.
; CHECK-LABEL: @ends_its_slot(
; CHECK: tailrecurse:
; CHECK-NEXT: phi
; CHECK-NEXT: call void @llvm.lifetime.start.p0(ptr %slot)
define i8 @ends_its_slot(i8 %n) {
entry:
  %slot = alloca i8
  store i8 %n, ptr %slot
  %m = load i8, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  %is_last = icmp eq i8 %m, 0
  br i1 %is_last, label %done, label %again
again:
  %half = lshr i8 %m, 1
  %r = call i8 @ends_its_slot(i8 %half)
  ret i8 %r
done:
  ret i8 7
}

; A debugger sees the arguments of this trip, and does not take the accumulator for the result.
; CHECK-LABEL: @count_bits(
; CHECK: #dbg_value(i8 %n.tr,
; CHECK: #dbg_value(i8 poison,
define i8 @count_bits(i8 %n) !dbg !3 {
entry:
    #dbg_value(i8 %n, !4, !DIExpression(), !6)
  %is_last = icmp eq i8 %n, 0
  br i1 %is_last, label %done, label %again
again:
  %half = lshr i8 %n, 1
  %r = call i8 @count_bits(i8 %half), !dbg !6
    #dbg_value(i8 %r, !5, !DIExpression(), !6)
  %more = add i8 %r, 1
  ret i8 %more
done:
  ret i8 0
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "bits.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "count_bits", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "n", arg: 1, scope: !3)
!5 = !DILocalVariable(name: "r", scope: !3)
!6 = !DILocation(line: 1, scope: !3)
