; RUN: opt -passes=globaldce -S %s | FileCheck %s
; RUN: opt -passes='internalize<preserve-gv=member>' -S %s | FileCheck %s --check-prefix=INTERNAL
; An alias is a member of its target's comdat, which the linker may choose for every module.

$group = comdat any

; CHECK: @member = linkonce_odr alias
; CHECK-NOT: @loose =
@member = linkonce_odr alias void (), ptr @group
@loose = linkonce_odr alias void (), ptr @alone

; INTERNAL: define weak_odr void @group() comdat
define weak_odr void @group() comdat {
  ret void
}

; INTERNAL: define internal void @alone()
define weak_odr void @alone() {
  ret void
}
