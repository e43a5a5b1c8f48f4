; RUN: opt -passes=lower-expect,infer-alignment -S %s | FileCheck %s

; CHECK-LABEL: @f(
; CHECK: store i64 0, ptr %slot, align 16
; CHECK: store i64 0, ptr %second, align 8
; CHECK: store i64 0, ptr %p, align 1
; CHECK-NEXT: %c = icmp ne i64 %x, 0
; CHECK-NEXT: br i1 %c, label %rare, label %common, !prof !0
; CHECK: !0 = !{!"branch_weights", !"expected", i32 1, i32 2000}
define void @f(i64 %x, ptr %p) {
  %slot = alloca [2 x i64], align 16
  %second = getelementptr i8, ptr %slot, i64 8
  store i64 0, ptr %slot, align 1
  store i64 0, ptr %second, align 1
  store i64 0, ptr %p, align 1
  %e = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %c = icmp ne i64 %e, 0
  br i1 %c, label %rare, label %common
rare:
  ret void
common:
  ret void
}
