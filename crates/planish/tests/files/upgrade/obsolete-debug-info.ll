; Debug info from before LLVM 3.7 is dropped with a warning, and the code stays.
; RUN: opt -S %s 2>&1 | FileCheck %s
; RUN: planish upgrade - < %s 2>&1 | grep -v '^;' | FileCheck %s

; CHECK: warning: ignoring debug info with an invalid version (2)
; CHECK: %slot = alloca i32
; CHECK-NEXT: ret void{{$}}
; CHECK-NOT: dbg
; CHECK-NOT: 786
define void @f() {
  %slot = alloca i32
  call void @llvm.dbg.declare(metadata !{i32* %slot}, metadata !1), !dbg !2
  ret void, !dbg !2
}

declare void @llvm.dbg.declare(metadata, metadata)

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!0 = metadata !{i32 786449, metadata !"unit"}
!1 = metadata !{i32 786688, metadata !0, metadata !"slot"}
!2 = metadata !{i32 1, i32 2, metadata !0, null}
!3 = metadata !{i32 1, metadata !"Debug Info Version", i32 2}
