; RUN: opt -passes=slsr -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish check %s %t.ll

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @products(
; CHECK-NEXT: %first = mul i32 %b, %s
; CHECK-NEXT: %second = add i32 %first, %s
; CHECK-NEXT: [[TWICE:%.*]] = shl i32 %s, 1
; CHECK-NEXT: %third = sub i32 %second, [[TWICE]]
define void @products(i32 %b, i32 noundef %s) {
  %first = mul nsw i32 %b, %s
  %next = add i32 %b, 1
  %second = mul i32 %next, %s
  %previous = add i32 %b, -1
  %third = mul i32 %s, %previous
  call void (...) @use(i32 %first, i32 %second, i32 %third)
  ret void
}

; CHECK-LABEL: @stride_may_be_undef(
; CHECK-NEXT: [[S:%.*]] = freeze i32 %s
; CHECK-NEXT: %first = add i32 %b, [[S]]
; CHECK-NEXT: %second = add i32 %first, [[S]]
define void @stride_may_be_undef(i32 %b, i32 %s) {
  %first = add i32 %b, %s
  %twice = shl i32 %s, 1
  %second = add i32 %b, %twice
  call void (...) @use(i32 %first, i32 %second)
  ret void
}

; CHECK-LABEL: @rows(
; CHECK: %second = getelementptr float, ptr %first, i64 %wide
; CHECK-NEXT: %third = getelementptr float, ptr %second, i64 %wide
define void @rows(ptr %p, i32 noundef %width) {
  %wide = sext i32 %width to i64
  %first = getelementptr inbounds float, ptr %p, i64 %wide
  %two = shl nsw i32 %width, 1
  %second = getelementptr inbounds float, ptr %p, i32 %two
  %three = mul nsw i32 %width, 3
  %third = getelementptr inbounds float, ptr %p, i32 %three
  call void (...) @use(ptr %first, ptr %second, ptr %third)
  ret void
}

; CHECK-LABEL: @index_may_wrap(
; CHECK: %second = getelementptr float, ptr %p, i32 %two
define void @index_may_wrap(ptr %p, i32 noundef %width) {
  %first = getelementptr float, ptr %p, i32 %width
  %two = shl i32 %width, 1
  %second = getelementptr float, ptr %p, i32 %two
  call void (...) @use(ptr %first, ptr %second)
  ret void
}

; CHECK-LABEL: @basis_may_wrap(
; CHECK: %near = getelementptr float, ptr %p, i32 %two
define void @basis_may_wrap(ptr %p, i32 noundef %width) {
  %three = mul nsw i32 %width, 3
  %far = getelementptr float, ptr %p, i32 %three
  %two = shl nsw i32 %width, 1
  %near = getelementptr float, ptr %p, i32 %two
  call void (...) @use(ptr %far, ptr %near)
  ret void
}

; CHECK-LABEL: @basis_on_another_path(
; CHECK: %second = mul i32 %next, %s
define i32 @basis_on_another_path(i1 %c, i32 %b, i32 noundef %s) {
  br i1 %c, label %left, label %right
left:
  %first = mul i32 %b, %s
  ret i32 %first
right:
  %next = add i32 %b, 1
  %second = mul i32 %next, %s
  ret i32 %second
}

declare void @use(...)
