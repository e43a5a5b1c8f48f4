; RUN: opt -S %S/inputs/llvm-8.bc | FileCheck %s
; RUN: opt -S %S/inputs/llvm-14.bc | FileCheck %s

; CHECK: %pair = type { i32, ptr }
; CHECK: @second = global ptr getelementptr {{.*}}(%pair, ptr @both, i32 0, i32 1)
; CHECK: define i32 @f(ptr captures(none) %p, ptr %g) [[ATTRIBUTES:#[0-9]+]]
; CHECK: call void @llvm.lifetime.start.p0(ptr %slot)
; CHECK: atomicrmw add ptr %p, i32 1 seq_cst, align 4
; CHECK: %r = call i32 %g(i32 %old)
; CHECK: attributes [[ATTRIBUTES]] = { memory(argmem: readwrite) }
