; RUN: for entry in $(sed -n 's/^define void @\([a-z]*\).*/\1/p' %s); do \
; RUN:   not planish run --entry-function=$entry %s 2>&1 || exit 1; done | FileCheck %s

@fixed = constant i8 0

declare ptr @malloc(i64)
declare void @free(ptr)

; CHECK: undefined behaviour: division by zero
; CHECK-NEXT: in @division:
define void @division() {
  %q = sdiv i32 1, 0
  ret void
}

; CHECK: undefined behaviour: signed division overflows
; CHECK-NEXT: in @overflow:
define void @overflow() {
  %q = sdiv i8 -128, -1
  ret void
}

; CHECK: undefined behaviour: the condition of a branch is poison
; CHECK-NEXT: in @branch:
define void @branch() {
  %sum = add nuw i8 255, 1
  %c = icmp eq i8 %sum, 0
  br i1 %c, label %next, label %next
next:
  ret void
}

; CHECK: undefined behaviour: the condition of a branch is undef or not initialised
; CHECK-NEXT: in @uninitialised:
define void @uninitialised() {
  %slot = alloca i8
  %byte = load i8, ptr %slot
  %c = icmp eq i8 %byte, 0
  br i1 %c, label %next, label %next
next:
  ret void
}

; CHECK: undefined behaviour: a write through a null pointer
; CHECK-NEXT: in @null:
define void @null() {
  store i8 0, ptr null
  ret void
}

; CHECK: undefined behaviour: a read of 4 bytes at offset 2 of an object of 4 bytes
; CHECK-NEXT: in @bounds:
define void @bounds() {
  %slot = alloca i32
  %p = getelementptr i8, ptr %slot, i64 2
  %v = load i32, ptr %p, align 1
  ret void
}

; CHECK: undefined behaviour: a write of 1 bytes at offset
; CHECK-NEXT: in @provenance:
define void @provenance() {
  %a = alloca i8
  %b = alloca i8
  %from = ptrtoint ptr %a to i64
  %to = ptrtoint ptr %b to i64
  %way = sub i64 %to, %from
  %p = getelementptr i8, ptr %a, i64 %way
  store i8 0, ptr %p
  ret void
}

; CHECK: undefined behaviour: a read at an address that is not aligned to 8 bytes
; CHECK-NEXT: in @alignment:
define void @alignment() {
  %slot = alloca [2 x i64], align 8
  %p = getelementptr i8, ptr %slot, i64 4
  %v = load i64, ptr %p, align 8
  ret void
}

; CHECK: undefined behaviour: a write of a stack slot outside its lifetime
; CHECK-NEXT: in @dead:
define void @dead() {
  %slot = alloca i8
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i8 0, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  store i8 1, ptr %slot
  ret void
}

; CHECK: undefined behaviour: a write of constant memory
; CHECK-NEXT: in @constant:
define void @constant() {
  store i8 0, ptr @fixed
  ret void
}

; CHECK: undefined behaviour: a read of an object that is gone
; CHECK-NEXT: in @freed:
define void @freed() {
  %p = call ptr @malloc(i64 1)
  call void @free(ptr %p)
  %v = load i8, ptr %p
  ret void
}

; CHECK: undefined behaviour: a pointer that is freed is not the start of a live heap block
; CHECK-NEXT: in @twice:
define void @twice() {
  %p = call ptr @malloc(i64 1)
  call void @free(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK: undefined behaviour: an argument, which must be defined, is poison
; CHECK-NEXT: in @noundef:
define void @noundef() {
  call void @free(ptr noundef poison)
  ret void
}

; CHECK: undefined behaviour: an assumption is false
; CHECK-NEXT: in @assumption:
define void @assumption() {
  call void @llvm.assume(i1 false)
  ret void
}
