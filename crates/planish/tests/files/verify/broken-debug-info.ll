; If only the debug info is wrong, it is dropped with a warning.
; RUN: opt -S %s 2>&1 | FileCheck %s

; CHECK: warning: ignoring invalid debug info:
; CHECK: define void @f() {
; CHECK-NEXT: ret void{{$}}
define void @f() !dbg !1 {
  ret void, !dbg !2
}

!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition)
!2 = !DILocation(line: 1, scope: !1)
