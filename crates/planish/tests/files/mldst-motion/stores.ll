; A store that all arms do is done once, after them.
; RUN: opt -passes=mldst-motion %s -S | FileCheck %s

declare void @may_throw() memory(none)

; The address keeps only the flags that both arms give it.
; CHECK-LABEL: @own_addresses(
; CHECK-NOT: store
; CHECK: join:
; CHECK-NEXT: [[V:%.*]] = phi i32 [ 1, %a ], [ %x, %b ]
; CHECK-NEXT: [[J:%.*]] = add i64 %i, 1
; CHECK-NEXT: [[P:%.*]] = getelementptr inbounds i32, ptr %y, i64 [[J]]
; CHECK-NEXT: store i32 [[V]], ptr [[P]], align 2
define void @own_addresses(i1 %c, ptr %y, i64 %i, i32 %x) {
  br i1 %c, label %a, label %b
a:
  %j = add nsw i64 %i, 1
  %p = getelementptr inbounds nuw i32, ptr %y, i64 %j
  store i32 1, ptr %p, align 4
  br label %join
b:
  %k = add nuw i64 %i, 1
  %q = getelementptr inbounds i32, ptr %y, i64 %k
  store i32 %x, ptr %q, align 2
  br label %join
join:
  ret void
}

; CHECK-LABEL: @other_address(
; CHECK: store i32 1
; CHECK: store i32 2
define void @other_address(i1 %c, ptr %y, i64 %i) {
  br i1 %c, label %a, label %b
a:
  %p = getelementptr i32, ptr %y, i64 %i
  store i32 1, ptr %p
  br label %join
b:
  %q = getelementptr i64, ptr %y, i64 %i
  store i32 2, ptr %q
  br label %join
join:
  ret void
}

; CHECK-LABEL: @in_either_order(
; CHECK-NOT: store
; CHECK: join:
; CHECK-COUNT-2: store
; CHECK-NEXT: ret
define void @in_either_order(i1 %c, ptr noalias %p, ptr %q) {
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p
  store i32 2, ptr %q
  br label %join
b:
  store i32 3, ptr %q
  store i32 4, ptr %p
  br label %join
join:
  ret void
}

; Type tags do not let two stores change places.
; CHECK-LABEL: @order_matters(
; CHECK-COUNT-4: store i32 {{[1-4]}}
define void @order_matters(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p, !tbaa !3
  store i32 2, ptr %q, !tbaa !4
  br label %join
b:
  store i32 3, ptr %q, !tbaa !4
  store i32 4, ptr %p, !tbaa !3
  br label %join
join:
  ret void
}

; CHECK-LABEL: @read_afterwards(
; CHECK: store i32 1
; CHECK: store i32 2
define i32 @read_afterwards(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p
  %v = load i32, ptr %q
  br label %join
b:
  store i32 2, ptr %p
  br label %join
join:
  %r = phi i32 [ %v, %a ], [ 0, %b ]
  ret i32 %r
}

; CHECK-LABEL: @seen_after_an_exception(
; CHECK: store i32 1
; CHECK: store i32 2
define void @seen_after_an_exception(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p
  call void @may_throw()
  br label %join
b:
  store i32 2, ptr %p
  br label %join
join:
  ret void
}

; CHECK-LABEL: @volatile(
; CHECK: store volatile i32 1
; CHECK: store i32 2
define void @volatile(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  store volatile i32 1, ptr %p
  br label %join
b:
  store i32 2, ptr %p
  br label %join
join:
  ret void
}

; CHECK-LABEL: @three_arms(
; CHECK-NOT: store
; CHECK: join:
; CHECK-NEXT: [[V:%.*]] = phi i32
; CHECK-NEXT: store i32 [[V]], ptr %p
define void @three_arms(i32 %n, ptr %p) {
  switch i32 %n, label %a [ i32 1, label %b
                            i32 2, label %c ]
a:
  store i32 5, ptr %p
  br label %join
b:
  store i32 7, ptr %p
  br label %join
c:
  store i32 9, ptr %p
  br label %join
join:
  ret void
}

; The path that stores nothing goes round the new block.
; CHECK-LABEL: @shared_join(
; CHECK: br i1 %outer, label %inner, label %join
; CHECK: join.sink.split:
; CHECK-NEXT: [[V:%.*]] = phi i32
; CHECK-NEXT: store i32 [[V]], ptr %p
; CHECK: join:
; CHECK-NEXT: ret
define void @shared_join(i1 %outer, i1 %c, ptr %p) {
  br i1 %outer, label %inner, label %join
inner:
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p
  br label %join
b:
  store i32 2, ptr %p
  br label %join
join:
  ret void
}

!0 = !{!"root"}
!1 = !{!"one", !0, i64 0}
!2 = !{!"other", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
