; RUN: opt -passes=gvn -S %s | FileCheck %s

declare void @map_page(ptr) nounwind willreturn

; On the way from %entry, the memory may not be there before the call.
; CHECK-LABEL: @mapped_by_a_call(
; CHECK-NOT: %v.pre
; CHECK: call void @map_page
; CHECK-NEXT: %v = load
define i32 @mapped_by_a_call(ptr %p, ptr %out, i1 %is_mapped) {
entry:
  br i1 %is_mapped, label %peek, label %join
peek:
  %early = load i32, ptr %p, !invariant.load !0
  store i32 %early, ptr %out
  br label %join
join:
  call void @map_page(ptr %p)
  %v = load i32, ptr %p, !invariant.load !0
  ret i32 %v
}

; CHECK-LABEL: @past_a_store(
; CHECK: %v.pre = load
; CHECK: ret i32 %v.pre
define i32 @past_a_store(ptr %p, ptr noalias %out, i1 %c) {
entry:
  br i1 %c, label %peek, label %join
peek:
  %early = load i32, ptr %p, !invariant.load !0
  store i32 %early, ptr %out
  br label %join
join:
  store i8 0, ptr %out
  %v = load i32, ptr %p, !invariant.load !0
  ret i32 %v
}

!0 = !{}
