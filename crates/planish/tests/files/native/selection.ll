; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: folded_load:
; CHECK: add 0xc(%rdi,%rsi,4)
define i32 @folded_load(ptr %p, i64 %i, i32 %x) {
  %j = add i64 %i, 3
  %q = getelementptr i32, ptr %p, i64 %j
  %v = load i32, ptr %q
  %s = add i32 %v, %x
  ret i32 %s
}

; CHECK-LABEL: load_before_store:
; CHECK: mov{{.*}}(%rdi),
; CHECK: mov{{.*}}(%rsi)
; CHECK-NOT: (%rdi)
; CHECK: ret
define i32 @load_before_store(ptr %p, ptr %q, i32 %x) {
  %v = load i32, ptr %p
  store i32 0, ptr %q
  %s = sub i32 %x, %v
  ret i32 %s
}

; CHECK-LABEL: update_in_place:
; CHECK-NOT: mov
; CHECK: add{{.*}}, (%rdi)
; CHECK-NEXT: ret
define void @update_in_place(ptr %p, i64 %x) {
  %v = load i64, ptr %p
  %s = add i64 %x, %v
  store i64 %s, ptr %p
  ret void
}

; CHECK-LABEL: volatile_update:
; CHECK: mov{{.*}}(%rdi),
; CHECK: mov{{.*}}, (%rdi)
define void @volatile_update(ptr %p) {
  %v = load volatile i64, ptr %p
  %s = add i64 %v, 1
  store volatile i64 %s, ptr %p
  ret void
}

; CHECK-LABEL: choice:
; CHECK: cmp
; CHECK-NOT: set
; CHECK: cmov
define i64 @choice(i64 %a, i64 %b, i64 %x, i64 %y) {
  %c = icmp slt i64 %a, %b
  %r = select i1 %c, i64 %x, i64 %y
  ret i64 %r
}

; CHECK-LABEL: tenth:
; CHECK-NOT: div
; CHECK: ret
define i64 @tenth(i64 %x) {
  %q = sdiv i64 %x, 10
  ret i64 %q
}

declare i32 @other(i32)

; The quick path sets up no frame, and the last call is a jump.
; CHECK-LABEL: early_return:
; CHECK-NOT: push
; CHECK: test
; CHECK: push
; CHECK: call{{.*}}other
; CHECK: jmp{{.*}}other
define i32 @early_return(i32 %x) {
entry:
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %end, label %work
work:
  %a = call i32 @other(i32 %x)
  %b = add i32 %a, %x
  %c = tail call i32 @other(i32 %b)
  br label %end
end:
  %r = phi i32 [ 1, %entry ], [ %c, %work ]
  ret i32 %r
}

; CHECK-LABEL: column:
; CHECK: imul
; CHECK: {{^\.L.*:}}
; CHECK-NOT: imul
; CHECK: jne
define double @column(ptr %a, i64 %width, i64 %n, i64 %first) {
entry:
  br label %loop
loop:
  %i = phi i64 [ %first, %entry ], [ %next, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %new, %loop ]
  %k = mul nsw i64 %i, %width
  %p = getelementptr double, ptr %a, i64 %k
  %v = load double, ptr %p
  %new = fadd double %sum, %v
  %next = add nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret double %new
}

declare void @use(ptr)

; CHECK-LABEL: shared_slot:
; CHECK: sub{{.*}}$0x408, %rsp
define void @shared_slot() {
  %a = alloca [1024 x i8]
  %b = alloca [1000 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @use(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

; CHECK-LABEL: overlapping_slots:
; CHECK: sub{{.*}}$0x7e8, %rsp
define void @overlapping_slots() {
  %a = alloca [1024 x i8]
  %b = alloca [1000 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @use(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @use(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

; CHECK-LABEL: table:
; CHECK: jmp *%r
define i32 @table(i32 %x) {
  switch i32 %x, label %other [ i32 1, label %a  i32 2, label %b  i32 4, label %c  i32 5, label %d ]
a:
  ret i32 7
b:
  ret i32 3
c:
  ret i32 9
d:
  ret i32 5
other:
  ret i32 0
}
