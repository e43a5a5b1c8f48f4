; Locations become OpLine, once for a run of instructions.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: [[FILE:%[0-9]+]] = OpString "source/twice.cl"
; CHECK: OpLine [[FILE]] 3 7
; CHECK-NEXT: OpIAdd
; CHECK-NEXT: OpReturnValue
define i32 @twice(i32 %n) !dbg !3 {
  %sum = add i32 %n, %n, !dbg !4
  ret i32 %sum, !dbg !4
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !2)
!2 = !DIFile(filename: "twice.cl", directory: "source")
!3 = distinct !DISubprogram(name: "twice", file: !2, unit: !1, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 3, column: 7, scope: !3)
