; RUN: opt -passes=mem2reg -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish check %s %t.ll
; RUN: opt -passes=sroa -S %s | FileCheck %s

; CHECK-LABEL: @counter(
; CHECK-NOT: alloca
; CHECK: %i.0 = phi i32 [ 0, %entry ], [ %next, %loop ]
; CHECK-NOT: phi
; CHECK: ret i32 %n
define i32 @counter(i32 %n) {
entry:
  %i = alloca i32
  %limit = alloca i32
  store i32 0, ptr %i
  store i32 %n, ptr %limit
  br label %loop
loop:
  %old = load i32, ptr %i
  %next = add i32 %old, 1
  store i32 %next, ptr %i
  %end = load i32, ptr %limit
  %again = icmp ult i32 %next, %end
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %end
}

; Where nothing was stored the slot is undef, which a value that may be poison cannot stand for.
; CHECK-LABEL: @stored_on_one_path(
; CHECK: phi i32 {{.*}}undef
define i32 @stored_on_one_path(i1 %c, i32 %x) {
entry:
  %slot = alloca i32
  br i1 %c, label %then, label %join
then:
  store i32 %x, ptr %slot
  br label %join
join:
  %v = load i32, ptr %slot
  ret i32 %v
}

; CHECK-LABEL: @new_lifetime(
; CHECK-NEXT: ret i32 undef
define i32 @new_lifetime() {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 1, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %slot)
  %v = load i32, ptr %slot
  ret i32 %v
}

; CHECK-LABEL: @address_in_a_slot(
; CHECK-NEXT: ret i32 7
define i32 @address_in_a_slot() {
  %slot = alloca i32
  %pointer = alloca ptr
  store ptr %slot, ptr %pointer
  %p = load ptr, ptr %pointer
  store i32 7, ptr %p
  %v = load i32, ptr %slot
  ret i32 %v
}

; CHECK-LABEL: @volatile(
; CHECK: load volatile i32, ptr %slot
define i32 @volatile() {
  %slot = alloca i32
  store i32 7, ptr %slot
  %v = load volatile i32, ptr %slot
  ret i32 %v
}
