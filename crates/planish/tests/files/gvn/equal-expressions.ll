; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @commuted(
; CHECK-NEXT: %a = add i32 %x, %y
; CHECK-NEXT: call void @use(i32 %a, i32 %a)
define void @commuted(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add nuw i32 %y, %x
  call void @use(i32 %a, i32 %b)
  ret void
}

; CHECK-LABEL: @not_commutative(
; CHECK: call void @use(i32 %a, i32 %b)
define void @not_commutative(i32 %x, i32 %y) {
  %a = sub i32 %x, %y
  %b = sub i32 %y, %x
  call void @use(i32 %a, i32 %b)
  ret void
}

; CHECK-LABEL: @one_offset_in_two_types(
; CHECK: %a = getelementptr { i32, i32 }
; CHECK-NEXT: call void @use(ptr %a, ptr %a)
define void @one_offset_in_two_types(ptr %p) {
  %a = getelementptr inbounds { i32, i32 }, ptr %p, i64 0, i32 1
  %b = getelementptr i8, ptr %p, i64 4
  call void @use(ptr %a, ptr %b)
  ret void
}

; CHECK-LABEL: @minimum_either_way(
; CHECK: call void @use(i32 %a, i32 %a)
define void @minimum_either_way(i32 %x, i32 %y) {
  %less = icmp slt i32 %x, %y
  %a = select i1 %less, i32 %x, i32 %y
  %more = icmp sgt i32 %x, %y
  %b = select i1 %more, i32 %y, i32 %x
  call void @use(i32 %a, i32 %b)
  ret void
}

; On a tie, the two take different pointers.
; CHECK-LABEL: @lower_pointer(
; CHECK: call void @use(ptr %a, ptr %b)
define void @lower_pointer(ptr %x, ptr %y) {
  %less = icmp ult ptr %x, %y
  %a = select i1 %less, ptr %x, ptr %y
  %more = icmp ugt ptr %x, %y
  %b = select i1 %more, ptr %y, ptr %x
  call void @use(ptr %a, ptr %b)
  ret void
}

; CHECK-LABEL: @long_calls(
; CHECK: call void @use(i32 %a, i32 %a, i32 %c)
define void @long_calls(i32 %x) {
  %a = call i32 @pure(i32 1, i32 2, i32 3, i32 4, i32 5, i32 %x)
  %b = call i32 @pure(i32 1, i32 2, i32 3, i32 4, i32 5, i32 %x)
  %c = call i32 @pure(i32 0, i32 2, i32 3, i32 4, i32 5, i32 %x)
  call void @use(i32 %a, i32 %b, i32 %c)
  ret void
}

; CHECK-LABEL: @read_only_calls(
; CHECK: call void @use(i32 %a, i32 %a, i32 %c)
define void @read_only_calls(ptr noalias %p, ptr %q) {
  %a = call i32 @reads(ptr %p)
  store i32 0, ptr %q
  %b = call i32 @reads(ptr %p)
  store i32 0, ptr %p
  %c = call i32 @reads(ptr %p)
  call void @use(i32 %a, i32 %b, i32 %c)
  ret void
}

; CHECK-LABEL: @convergent_calls(
; CHECK: call void @use(i32 %a, i32 %b)
define void @convergent_calls(i1 %c) {
  %a = call i32 @ballot()
  br i1 %c, label %some, label %done
some:
  %b = call i32 @ballot()
  call void @use(i32 %a, i32 %b)
  br label %done
done:
  ret void
}

declare void @use(...)
declare i32 @pure(i32, i32, i32, i32, i32, i32) memory(none)
declare i32 @reads(ptr) memory(argmem: read)
declare i32 @ballot() convergent memory(none)
