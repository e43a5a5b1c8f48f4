; A call may say 'immarg' where LLVM's table does, if planish's table lacks the intrinsic.
; RUN: opt -disable-output %s 2>&1 | FileCheck %s
; RUN: refuse() { sed "s/^;$1//" %s | not opt -disable-output 2>&1 | grep -F "$2"; }; \
; RUN: refuse 1 'takes a constant number' && refuse 2 'only if its parameter is' && \
; RUN: refuse 3 'takes a constant number' && refuse 4 'cannot be empty' && refuse 5 'enough for its format'

declare void @llvm.amdgcn.s.setprio(i16)

define void @f(i16 %n, i32 %m) !dbg !3 {
  call void @llvm.amdgcn.s.setprio(i16 immarg 1)
;1  call void @llvm.amdgcn.s.setprio(i16 immarg %n)
;2  call i16 @llvm.ctpop.i16(i16 immarg 1)
;3  call void @llvm.arm.mcrr(i32 1, i32 %m, i32 %m, i32 %m, i32 2)
  call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4(<4 x i32> poison, <8 x i32> poison, <4 x float> poison, i32 4, i32 2, i32 0, i32 0, i32 0, i32 0)
;5  call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4(<4 x i32> poison, <8 x i32> poison, <4 x float> poison, i32 3, i32 2, i32 0, i32 0, i32 0, i32 0)
  ret void
}

; CHECK: ignoring invalid debug info: {{.*}}'retainedNodes' of a !DISubprogram must be in its own scope
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", unit: !0, spFlags: DISPFlagDefinition, retainedNodes: !{!5})
!4 = distinct !DISubprogram(name: "g", unit: !0, spFlags: DISPFlagDefinition)
!5 = !DILabel(scope: !4, name: "again", file: !1, line: 1)
;4!6 = distinct !DIGlobalVariable(name: "")
