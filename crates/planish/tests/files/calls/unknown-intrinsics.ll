; An intrinsic that planish does not know may do anything that its declaration does not rule out.
; RUN: opt -passes='simplifycfg<hoist-common-insts>,early-cse,dce' -S %s | FileCheck %s

declare i64 @llvm.amdgcn.not.yet.invented(i1) nounwind willreturn memory(none)
declare i32 @llvm.amdgcn.some.arithmetic(i32) nounwind willreturn speculatable memory(none)
declare i32 @llvm.x86.some.arithmetic(i32) nounwind willreturn memory(none)
declare void @llvm.something.new()

; CHECK-LABEL: @may_be_convergent(
; CHECK-COUNT-2: call i64 @llvm.amdgcn.not.yet.invented
define i64 @may_be_convergent(i1 %c, i1 %vote) {
  br i1 %c, label %a, label %b
a:
  %x = call i64 @llvm.amdgcn.not.yet.invented(i1 %vote)
  ret i64 %x
b:
  %y = call i64 @llvm.amdgcn.not.yet.invented(i1 %vote)
  ret i64 %y
}

; CHECK-LABEL: @described_arithmetic(
; CHECK-NEXT: ret i32 0
define i32 @described_arithmetic(i32 %v) {
  %a = call i32 @llvm.amdgcn.some.arithmetic(i32 %v)
  %b = call i32 @llvm.amdgcn.some.arithmetic(i32 %v)
  %c = call i32 @llvm.x86.some.arithmetic(i32 %a)
  %d = call i32 @llvm.x86.some.arithmetic(i32 %b)
  %r = sub i32 %c, %d
  ret i32 %r
}

; CHECK-LABEL: @undescribed(
; CHECK-COUNT-2: call void @llvm.something.new
define void @undescribed(i1 %c) {
  br i1 %c, label %a, label %b
a:
  call void @llvm.something.new()
  ret void
b:
  call void @llvm.something.new()
  ret void
}
