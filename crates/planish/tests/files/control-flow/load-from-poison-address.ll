; RUN: opt -passes=simplifycfg -S %s | FileCheck %s

; The address is in the object, but the first GEP is not, so both are poison.
; CHECK-LABEL: @out_and_back(
; CHECK: br i1 %c
define i32 @out_and_back(i1 %c, ptr dereferenceable(16) align 4 %p) {
entry:
  %far = getelementptr inbounds i8, ptr %p, i64 800
  %address = getelementptr inbounds i8, ptr %far, i64 -796
  br i1 %c, label %read, label %join
read:
  %value = load i32, ptr %address, align 4
  br label %join
join:
  %result = phi i32 [ 0, %entry ], [ %value, %read ]
  ret i32 %result
}

; Adding -4 wraps as an unsigned number.
; CHECK-LABEL: @wraps(
; CHECK: br i1 %c
define i32 @wraps(i1 %c, ptr dereferenceable(16) align 4 %p) {
entry:
  %far = getelementptr i8, ptr %p, i64 8
  %address = getelementptr nuw i8, ptr %far, i64 -4
  br i1 %c, label %read, label %join
read:
  %value = load i32, ptr %address, align 4
  br label %join
join:
  %result = phi i32 [ 0, %entry ], [ %value, %read ]
  ret i32 %result
}

; Steps forward stay in the object.
; CHECK-LABEL: @forwards(
; CHECK: select i1 %c
define i32 @forwards(i1 %c, ptr dereferenceable(16) align 4 %p) {
entry:
  %far = getelementptr inbounds i8, ptr %p, i64 8
  %address = getelementptr inbounds nuw i8, ptr %far, i64 4
  br i1 %c, label %read, label %join
read:
  %value = load i32, ptr %address, align 4
  br label %join
join:
  %result = phi i32 [ 0, %entry ], [ %value, %read ]
  ret i32 %result
}
