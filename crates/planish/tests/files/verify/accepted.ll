; The neighbours of what is refused.
; RUN: opt -S %s | FileCheck %s

@g = global ptr @g
@other = global ptr @g
uselistorder ptr @g, { 1, 0 }

; Unreachable code may use any value, even its own.
; CHECK: %x = add i8 %x, 0
define void @unreachable() {
  ret void
dead:
  %x = add i8 %x, 0
  br label %dead
}

; CHECK: musttail call void (...) @variadic(...)
define void @variadic(...) {
  musttail call void (...) @variadic(...)
  ret void
}

; CHECK: @llvm.vector.splice.left.nxv2i8(
define void @at_least_four_lanes(<vscale x 2 x i8> %v) vscale_range(2) {
  %w = call <vscale x 2 x i8> @llvm.vector.splice.left(<vscale x 2 x i8> %v, <vscale x 2 x i8> %v, i32 3)
  ret void
}
