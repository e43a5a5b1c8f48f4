; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @across_calls(
; CHECK: call void @use(i8 42, i8 %plain, i8 %fresh)
define void @across_calls(ptr %p) {
  store i8 42, ptr %p, !invariant.group !{}
  call void @use()
  %same = getelementptr [1 x i8], ptr %p, i64 0, i64 0
  %tagged = load i8, ptr %same, !invariant.group !{}
  call void @use()
  %plain = load i8, ptr %p
  %laundered = call ptr @llvm.launder.invariant.group.p0(ptr %p)
  %fresh = load i8, ptr %laundered, !invariant.group !{}
  call void @use(i8 %tagged, i8 %plain, i8 %fresh)
  ret void
}

; CHECK-LABEL: @stripped(
; CHECK: ret i8 %v
define i8 @stripped(ptr %p) {
  store i8 42, ptr %p, !invariant.group !{}
  call void @use()
  %stripped = call ptr @llvm.strip.invariant.group.p0(ptr %p)
  %v = load i8, ptr %stripped, !invariant.group !{}
  ret i8 %v
}

; CHECK-LABEL: @survivor_takes_the_tag(
; CHECK-NEXT: %a = load i8, ptr %p, align 1, !invariant.group
define void @survivor_takes_the_tag(ptr %p) {
  %a = load i8, ptr %p
  %b = load i8, ptr %p, !invariant.group !{}
  call void @use(i8 %a, i8 %b)
  ret void
}

; CHECK-LABEL: @tagged_load_may_not_run(
; CHECK-NEXT: %a = load i8, ptr %p, align 1{{$}}
define void @tagged_load_may_not_run(ptr %p) {
  %a = load i8, ptr %p
  call void @use() memory(none)
  %b = load i8, ptr %p, !invariant.group !{}
  call void @use(i8 %a, i8 %b)
  ret void
}

declare void @use(...)
