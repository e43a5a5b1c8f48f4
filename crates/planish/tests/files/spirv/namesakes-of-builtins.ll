; A function of C++ that has a builtin's name but other types is imported.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val

declare double @_Z3powdi(double, i32)
declare ptr @_Z3minPfS_(ptr, ptr)
declare void @_Z6rotateP3Vecf(ptr, float)
declare float @_Z4stepfff(float, float, float)
declare float @_Z3dotfff(float, float, float)
declare i32 @_Z3anyPi(ptr)
declare void @_Z7barrierPi(ptr)
declare void @_Z10atomic_addPii(ptr, i32)
declare double @_Z4powndi(double, i32)
declare float @_Z4modffPf(float, ptr)
declare void @printf(ptr addrspace(2), ...)

; CHECK-COUNT-8: OpFunctionCall
; CHECK-NEXT: pown
; CHECK: modf
; CHECK: printf
define void @f(ptr %p, ptr addrspace(2) %format, double %d, float %x, i32 %n) {
  call double @_Z3powdi(double %d, i32 %n)
  call ptr @_Z3minPfS_(ptr %p, ptr %p)
  call void @_Z6rotateP3Vecf(ptr %p, float %x)
  call float @_Z4stepfff(float %x, float %x, float %x)
  call float @_Z3dotfff(float %x, float %x, float %x)
  call i32 @_Z3anyPi(ptr %p)
  call void @_Z7barrierPi(ptr %p)
  call void @_Z10atomic_addPii(ptr %p, i32 %n)
  call double @_Z4powndi(double %d, i32 %n)
  call float @_Z4modffPf(float %x, ptr %p)
  call void (ptr addrspace(2), ...) @printf(ptr addrspace(2) %format)
  ret void
}
