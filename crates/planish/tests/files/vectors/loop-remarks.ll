; RUN: opt -passes=loop-vectorize -pass-remarks=loop-vectorize -disable-output %s 2>&1 | FileCheck %s
; RUN: opt -passes=loop-vectorize -pass-remarks-missed=loop-vectorize -disable-output %s 2>&1 | FileCheck %s --check-prefix=MISSED
; RUN: opt -passes=loop-vectorize --report %t.html -disable-output %s && FileCheck %s --check-prefix=REPORT < %t.html

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK: sum.c:3:5
; CHECK-NOT: not vectorised
; MISSED-NOT: with 4 lanes
; MISSED: an earlier one has
; MISSED: do not allow another order
; REPORT: the loop is vectorised, with 4 lanes

define void @plain(ptr noalias %a, ptr noalias %b, i64 %n) !dbg !2 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !dbg !DILocation(line: 3, column: 5, scope: !2)
exit:
  ret void
}

define void @dependent(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y = add i32 %x, 1
  %later = add nuw nsw i64 %i, 1
  %y.to = getelementptr inbounds i32, ptr %a, i64 %later
  store i32 %y, ptr %y.to
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define float @floats(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi float [ 0.0, %entry ], [ %new, %loop ]
  %x.at = getelementptr inbounds float, ptr %a, i64 %i
  %x = load float, ptr %x.at
  %new = fadd float %old, %x
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret float %new
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "sum.c", directory: "/")
!2 = distinct !DISubprogram(name: "plain", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!3 = !{i32 2, !"Debug Info Version", i32 3}
