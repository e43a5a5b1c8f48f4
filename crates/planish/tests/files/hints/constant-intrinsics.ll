; RUN: opt -passes=lower-constant-intrinsics -S %s | FileCheck %s

; CHECK-LABEL: @unknown(
; CHECK-NOT: folded:
; CHECK: ret i64 -1
define i64 @unknown(i32 %x, ptr %p) {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  br i1 %known, label %folded, label %general
folded:
  ret i64 0
general:
  %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  ret i64 %size
}

; CHECK-LABEL: @known(
; CHECK: ret i64 6
define i64 @known() {
  %slot = alloca [8 x i8]
  %inside = getelementptr i8, ptr %slot, i64 2
  %size = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 true, i1 true, i1 false)
  ret i64 %size
}

; The answer is followed through logic, and through a phi that loses an entry.
; CHECK-LABEL: @short_circuit(
; CHECK-NOT: @defined_nowhere
; CHECK: ret void
define void @short_circuit(i32 %x, i1 %c, i1 %d) {
entry:
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  %both = and i1 %c, %known
  br i1 %both, label %more, label %join
more:
  br label %join
join:
  %all = phi i1 [ false, %entry ], [ %d, %more ]
  %logical = select i1 %all, i1 %c, i1 false
  br i1 %logical, label %folded, label %done
folded:
  call void @defined_nowhere()
  br label %done
done:
  ret void
}

; What is computed from a size is constant too.
; CHECK-LABEL: @constant_size(
; CHECK: ret i1 true
define i1 @constant_size(ptr %p) {
  %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 true, i1 true, i1 false)
  %more = add i64 %size, 1
  %known = call i1 @llvm.is.constant.i64(i64 %more)
  ret i1 %known
}

declare void @defined_nowhere()
