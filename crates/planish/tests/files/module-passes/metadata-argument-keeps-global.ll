; An argument of a call cannot be dropped, so it keeps its global even as metadata.
; RUN: opt -passes=globaldce -S %s | opt -S | FileCheck %s

; CHECK: @named = private
; CHECK-NOT: @unnamed
@named = private constant i8 1
@unnamed = private constant i8 2
declare void @llvm.mention(metadata)

define void @f() {
  call void @llvm.mention(metadata ptr @named)
  ret void
}
