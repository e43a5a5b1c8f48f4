; What takes the place of an intrinsic stays in its funclet, and keeps its convergence token.
; RUN: opt -S --llvm-version=18 %s | FileCheck %s

declare i32 @__CxxFrameHandler3(...)
declare void @throws()

define float @funclet(float %x) personality ptr @__CxxFrameHandler3 {
  invoke void @throws() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %catch] unwind to caller
catch:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  br label %inside
inside:
; CHECK: call float @tanf(float %x) [ "funclet"(token %pad) ]
  %y = call float @llvm.tan.f32(float %x)
  catchret from %pad to label %after
after:
; CHECK: call float @tanf(float %y){{$}}
  %z = call float @llvm.tan.f32(float %y)
  ret float %z
done:
  ret float %x
}

define void @token() convergent {
  %token = call token @llvm.experimental.convergence.entry()
; CHECK: @llvm.nvvm.barrier0() [ "convergencectrl"(token %token) ]
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) [ "convergencectrl"(token %token) ]
  ret void
}
