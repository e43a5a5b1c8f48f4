; What a false llvm.is.constant guards is gone, and an object's size is known, at any level.
; RUN: llc -O0 %s -o - | FileCheck %s

declare void @never_defined()

; CHECK-LABEL: guarded:
; CHECK-NOT: never_defined
; CHECK-LABEL: room:
; CHECK: mov $0x14, %eax
define void @guarded(i32 %x) {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  br i1 %known, label %check, label %end
check:
  call void @never_defined()
  br label %end
end:
  ret void
}

define i64 @room() {
  %buffer = alloca [20 x i8]
  %size = call i64 @llvm.objectsize.i64.p0(ptr %buffer, i1 false, i1 true, i1 false)
  ret i64 %size
}
