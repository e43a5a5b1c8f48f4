; A store may give memory a new type. Type tags only say that a load does not see an earlier store.
; RUN: opt -passes=instcombine,gvn,licm,memcpyopt,dse -S %s | FileCheck %s

; CHECK-LABEL: @same_bits_new_type(
; CHECK: store i32 %bits
define void @same_bits_new_type(ptr %p) {
  %bits = load i32, ptr %p, !tbaa !3
  store i32 %bits, ptr %p, !tbaa !5
  ret void
}

; CHECK-LABEL: @same_bits_same_type(
; CHECK-NEXT: ret void
define void @same_bits_same_type(ptr %p) {
  %bits = load i32, ptr %p, !tbaa !3
  store i32 %bits, ptr %p, !tbaa !3
  ret void
}

; CHECK-LABEL: @other_store_is_last(
; CHECK: loop:
; CHECK: store i32 %i, ptr %total
; CHECK: store i32 0, ptr %out
define void @other_store_is_last(ptr %total, ptr %array, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %out = getelementptr i32, ptr %array, i32 %i
  store i32 %i, ptr %total, !tbaa !3
  store i32 0, ptr %out, !tbaa !5
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @own_store_is_last(
; CHECK: done:
; CHECK: store i32 %i, ptr %total
define void @own_store_is_last(ptr %total, ptr %array, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %out = getelementptr i32, ptr %array, i32 %i
  store i32 0, ptr %out, !tbaa !5
  store i32 %i, ptr %total, !tbaa !3
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The read may not move below a store that reuses its memory.
; CHECK-LABEL: @read_then_reused(
; CHECK-NOT: memcpy
; CHECK-NOT: memmove
; CHECK: ret void
define void @read_then_reused(ptr %from, ptr %reused, ptr noalias %to) {
  %pair = load [8 x i32], ptr %from, !tbaa !3
  store i32 0, ptr %reused, !tbaa !5
  store [8 x i32] %pair, ptr %to
  ret void
}

!0 = !{!"types"}
!1 = !{!"byte", !0, i64 0}
!2 = !{!"apples", !1, i64 0}
!3 = !{!2, !2, i64 0}
!4 = !{!"pears", !1, i64 0}
!5 = !{!4, !4, i64 0}
