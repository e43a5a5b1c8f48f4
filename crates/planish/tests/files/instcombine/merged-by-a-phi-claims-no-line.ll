; An instruction that stands for those of several predecessors has a line only if they share it.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

target datalayout = "n8:16:32:64"

; CHECK-LABEL: @calls(
; CHECK: %size = call float @llvm.fabs.f32({{.*}}, !dbg ![[CALLS:[0-9]+]]
define float @calls(i1 %c, float %x, float %y) !dbg !3 {
  br i1 %c, label %left, label %right
left:
  %a = call float @llvm.fabs.f32(float %x), !dbg !DILocation(line: 2, scope: !3)
  br label %join
right:
  %b = call float @llvm.fabs.f32(float %y), !dbg !DILocation(line: 3, scope: !3)
  br label %join
join:
  %size = phi float [ %a, %left ], [ %b, %right ]
  ret float %size, !dbg !DILocation(line: 4, scope: !3)
}

; CHECK-LABEL: @extensions(
; CHECK: %wide = zext i8 {{.*}}, !dbg ![[EXTENSIONS:[0-9]+]]
define i32 @extensions(i32 %which, i8 %x, i8 %y) !dbg !4 {
entry:
  switch i32 %which, label %join [ i32 1, label %left
                                   i32 2, label %right ]
left:
  %a = zext i8 %x to i32, !dbg !DILocation(line: 12, scope: !4)
  br label %join
right:
  %b = zext i8 %y to i32, !dbg !DILocation(line: 13, scope: !4)
  br label %join
join:
  %wide = phi i32 [ %a, %left ], [ %b, %right ], [ 7, %entry ]
  ret i32 %wide, !dbg !DILocation(line: 14, scope: !4)
}

; CHECK-LABEL: @one_line(
; CHECK: %product = mul i32 {{.*}}, !dbg ![[ONE_LINE:[0-9]+]]
define i32 @one_line(i1 %c, i32 %x, i32 %y) !dbg !5 {
  br i1 %c, label %left, label %right
left:
  %a = mul i32 %x, 3, !dbg !DILocation(line: 22, column: 5, scope: !5)
  br label %join
right:
  %b = mul i32 %y, 3, !dbg !DILocation(line: 22, column: 9, scope: !5)
  br label %join
join:
  %product = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %product, !dbg !DILocation(line: 23, scope: !5)
}

; CHECK: ![[CALLS]] = !DILocation(line: 0,
; CHECK: ![[EXTENSIONS]] = !DILocation(line: 0,
; CHECK: ![[ONE_LINE]] = !DILocation(line: 22, scope:

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "calls", file: !1, line: 1, type: !6, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "extensions", file: !1, line: 11, type: !6, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "one_line", file: !1, line: 21, type: !6, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DISubroutineType(types: !{})
