; What clang makes of pipes and blocks is valid, optimised or not.
; RUN: clang-22 --target=spir64 -cl-std=CL2.0 -O0 -c -emit-llvm %S/inputs/enqueue.cl -o %t.bc
; RUN: llvm-spirv %t.bc && spirv-val %t.spv && spirv-dis %t.spv | FileCheck %s
; RUN: clang-22 --target=spir -cl-std=CL2.0 -O2 -c -emit-llvm %S/inputs/enqueue.cl -o %t.bc
; RUN: llvm-spirv %t.bc && spirv-val %t.spv && spirv-dis %t.spv | FileCheck %s

; CHECK-NOT: LinkageAttributes {{.*}} Import
; CHECK: OpReservedReadPipe
; CHECK: OpWritePipe
; CHECK: OpBuildNDRange
; CHECK: OpEnqueueKernel
; CHECK: OpEnqueueKernel
; CHECK: OpGetKernelWorkGroupSize
