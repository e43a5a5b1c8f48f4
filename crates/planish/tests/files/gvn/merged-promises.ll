; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @call_attributes(
; CHECK-NEXT: %a = call align 8 ptr @find()
define void @call_attributes() {
  %a = call nonnull align 16 ptr @find()
  %b = call align 8 ptr @find()
  call void @use(ptr %a, ptr %b)
  ret void
}

; CHECK-LABEL: @other_convention(
; CHECK: call void @use(i8 %a, i8 %b)
define void @other_convention() {
  %a = call zeroext i8 @byte()
  %b = call signext i8 @byte()
  call void @use(i8 %a, i8 %b)
  ret void
}

; CHECK-LABEL: @ranges(
; CHECK-NEXT: %a = load i8, ptr %p, align 1, !range ![[BOTH:[0-9]+]]{{$}}
define void @ranges(ptr %p) {
  %a = load i8, ptr %p, !range !{i8 0, i8 4}
  %b = load i8, ptr %p, !range !{i8 2, i8 9}
  call void @use(i8 %a, i8 %b)
  ret void
}

; CHECK-LABEL: @poison_only_for_one(
; CHECK-NEXT: %a = load ptr, ptr %p, align 8{{$}}
define void @poison_only_for_one(ptr %p) {
  %a = load ptr, ptr %p, !nonnull !{}
  %b = load ptr, ptr %p
  call void @use(ptr %a, ptr %b)
  ret void
}

; CHECK-LABEL: @checked_where_it_stands(
; CHECK-NEXT: %a = load ptr, ptr %p, align 8, !nonnull
define void @checked_where_it_stands(ptr %p) {
  %a = load ptr, ptr %p, !nonnull !{}, !noundef !{}
  %b = load ptr, ptr %p
  call void @use(ptr %a, ptr %b)
  ret void
}

; CHECK-LABEL: @sum_with_overflow(
; CHECK-NEXT: %a = add i32 %x, %y
; CHECK: call void @use(i32 %a, i32 %a)
define void @sum_with_overflow(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %pair = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %x, i32 %y)
  %b = extractvalue { i32, i1 } %pair, 0
  call void @use(i32 %a, i32 %b)
  ret void
}

; CHECK: ![[BOTH]] = !{i8 0, i8 9}
declare void @use(...)
declare ptr @find() memory(none)
declare i8 @byte() memory(none)
