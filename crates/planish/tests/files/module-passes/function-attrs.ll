; RUN: opt -passes=function-attrs -S %s | FileCheck %s

@slot = global ptr null

; CHECK: Function Attrs: norecurse nounwind willreturn memory(argmem: read)
; CHECK-NEXT: @get(ptr readonly captures(none) %p)
define i32 @get(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK: Function Attrs: norecurse nounwind willreturn memory(none)
; CHECK-NEXT: @local_only()
define i32 @local_only() {
  %own = alloca i32
  store i32 1, ptr %own
  %v = call i32 @get(ptr %own)
  ret i32 %v
}

; CHECK: @publish(ptr %p)
define void @publish(ptr %p) {
  store ptr %p, ptr @slot
  ret void
}

; CHECK: @pass_on(ptr readnone captures(ret: address, provenance) %p)
define ptr @pass_on(ptr %p) {
  ret ptr %p
}

; CHECK: Function Attrs: norecurse noreturn nounwind memory(none)
; CHECK-NEXT: @spin()
define void @spin() {
  br label %loop
loop:
  br label %loop
}

; CHECK-NOT: Function Attrs
; CHECK: @replaceable(ptr %p)
define linkonce_odr void @replaceable(ptr %p) {
  ret void
}
