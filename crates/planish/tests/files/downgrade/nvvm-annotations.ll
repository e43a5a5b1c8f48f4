; Each annotation that reading turns into an attribute comes back, also without a triple.
; RUN: opt -S --llvm-version=14 %s | FileCheck %s --implicit-check-not=alignstack --implicit-check-not='"nvvm.'
; RUN: opt --llvm-version=14 %s | opt-14 -disable-output
; RUN: opt --llvm-version=14 %s | opt -S | FileCheck %s --check-prefix=AGAIN
; RUN: opt -S --llvm-version=21 %s | FileCheck %s --check-prefix=V21
; RUN: echo 'declare alignstack(8) i64 @f()' | not opt --llvm-version=20 -S 2>&1 | grep "'alignstack' on a result"

; AGAIN: define ptx_kernel void @launch(ptr %f, ptr byval(i64) "nvvm.grid_constant" %table)
define void @launch(ptr %f, ptr byval(i64) %table) {
; CHECK: call <2 x float> %{{.*}}(i32 1, <2 x float> zeroinitializer), !callalign [[CALL:![0-9]+]]
  call alignstack(16) <2 x float> %f(i32 1, <2 x float> alignstack(32) zeroinitializer)
  ret void
}

; AGAIN: declare alignstack(16) <2 x float> @helper(i32, <2 x float> alignstack(32))
declare <2 x float> @helper(i32, <2 x float>)

; CHECK-DAG: @launch, !"kernel", i32 1}
; CHECK-DAG: @launch, !"reqntidy", i32 4}
; CHECK-DAG: @launch, !"cluster_dim_x", i32 2}
; CHECK-DAG: @launch, !"minctasm", i32 3}
; CHECK-DAG: @launch, !"maxnreg", i32 40}
; CHECK-DAG: @launch, !"maxclusterrank", i32 5}
; CHECK-DAG: @launch, !"grid_constant", !
; CHECK-DAG: @helper, !"align", i32 16}
; CHECK-DAG: @helper, !"align", i32 131104}
; CHECK-DAG: [[CALL]] = !{i32 16, i32 131104}
; V21: !"grid_constant"
!nvvm.annotations = !{!0, !1, !2}
!0 = !{ptr @launch, !"kernel", i32 1, !"reqntidy", i32 4, !"cluster_dim_x", i32 2, !"grid_constant", !{i32 2}}
!1 = !{ptr @launch, !"minctasm", i32 3, !"maxnreg", i32 40, !"maxclusterrank", i32 5}
!2 = !{ptr @helper, !"align", i32 16, !"align", i32 131104}
