; The second call is not mistaken for the first, which is dead.
; RUN: opt -passes=dse --check-each -S %s | FileCheck %s

declare i32 @update(ptr captures(none)) nounwind willreturn memory(argmem: readwrite)

; CHECK-NOT: @update(ptr %first)
; CHECK: @update(ptr %second)
define i32 @f() {
  %first = alloca i32
  %second = alloca i32
  store i32 1, ptr %first
  call i32 @update(ptr %first)
  store i32 2, ptr %second
  %result = call i32 @update(ptr %second)
  ret i32 %result
}
