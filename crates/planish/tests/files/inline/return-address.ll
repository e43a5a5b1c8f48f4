; RUN: opt -passes=inline -S %s | FileCheck %s
; An `alwaysinline` function asks for the return address of the function that it is inlined into.

define internal ptr @mandatory() alwaysinline {
  %address = call ptr @llvm.returnaddress(i32 0)
  ret ptr %address
}

define internal ptr @optional() {
  %address = call ptr @llvm.returnaddress(i32 0)
  ret ptr %address
}

; CHECK-LABEL: @caller(
; CHECK-NEXT: call ptr @llvm.returnaddress
; CHECK: call ptr @optional()
define void @caller(ptr %out) {
  %first = call ptr @mandatory()
  store volatile ptr %first, ptr %out
  %second = call ptr @optional()
  store volatile ptr %second, ptr %out
  ret void
}
