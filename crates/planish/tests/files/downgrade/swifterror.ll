; A swifterror value may not be cast, so all have one type.
; RUN: opt -S --llvm-version=14 %s | FileCheck %s
; RUN: opt --llvm-version=14 %s | opt-14 -disable-output

; CHECK: declare void @uncalled(i8** swifterror)
declare void @uncalled(ptr swifterror)
declare void @g(ptr swifterror)

; CHECK: @f(i8** swifterror %outer, float* %x)
define void @f(ptr swifterror %outer, ptr %x) {
; CHECK: alloca swifterror i8*
  %inner = alloca swifterror ptr
  store float 1.0, ptr %x
  store ptr %x, ptr %inner
  call void @g(ptr swifterror %inner)
  call void @g(ptr swifterror %outer)
  %error = load ptr, ptr %outer
  store i64 1, ptr %error
  ret void
}
