; A global that has an intrinsic's name, and is not that intrinsic, makes way for it.
; RUN: opt -S -passes=instcombine %s | FileCheck %s

; CHECK: @llvm.memcpy.p0.p0.i32.renamed = global i8 0
@llvm.memcpy.p0.p0.i32 = global i8 0
@table = constant [64 x i8] c"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaabbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

; CHECK: declare void @llvm.memcpy.p0.p0.i64.renamed(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr)

define void @copy(ptr %to, i64 %long, i32 %short) {
; CHECK-LABEL: @copy(
; CHECK-NEXT: call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr @table, i64 %long, i1 false)
; CHECK-NEXT: call void @llvm.memcpy.p0.p0.i32(ptr %to, ptr @table, i32 %short, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr @table, i64 %long, i1 false)
  call void @llvm.memmove.p0.p0.i32(ptr %to, ptr @table, i32 %short, i1 false)
  ret void
}
