; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @constants(
; CHECK: %q = phi i32 [ 15, %entry ], [ 21, %then ]
; CHECK-NEXT: ret i32 %q
define i32 @constants(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi i32 [ 5, %entry ], [ 7, %then ]
  %q = mul i32 %p, 3
  ret i32 %q
}

; CHECK-LABEL: @computed_on_both_ways(
; CHECK: %a = mul i32 %x, %x
; CHECK: ret i32 %p
define i32 @computed_on_both_ways(i1 %c, i32 %x) {
  br i1 %c, label %then, label %else
then:
  %a = mul nsw i32 %x, %x
  br label %join
else:
  %b = mul i32 %x, %x
  br label %join
join:
  %p = phi i32 [ %a, %then ], [ %b, %else ]
  call void @use(i32 %p)
  %again = mul i32 %x, %x
  ret i32 %again
}

; CHECK-LABEL: @unknown_on_one_way(
; CHECK: %q = mul i32 %p, 3
define i32 @unknown_on_one_way(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi i32 [ 5, %entry ], [ %x, %then ]
  %q = mul i32 %p, 3
  ret i32 %q
}

; %x may be poison, which undef is not.
; CHECK-LABEL: @undef_is_not_poison(
; CHECK: ret i32 %p
define i32 @undef_is_not_poison(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi i32 [ undef, %entry ], [ %x, %then ]
  ret i32 %p
}

declare void @use(...)
