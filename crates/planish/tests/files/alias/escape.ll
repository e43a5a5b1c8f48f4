; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @never(
; CHECK: ret i32 1
define i32 @never() {
  %p = alloca i32
  call void @keep(ptr captures(none) %p)
  store i32 1, ptr %p
  call void @unknown()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @before(
; CHECK: ret i32 %v
define i32 @before() {
  %p = alloca i32
  call void @keep(ptr %p)
  store i32 1, ptr %p
  call void @unknown()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @only_to_be_read(
; CHECK: ret i32 1
define i32 @only_to_be_read() {
  %p = alloca i32
  call void @keep(ptr captures(address, read_provenance) %p)
  store i32 1, ptr %p
  call void @unknown()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @as_a_number(
; CHECK: ret i32 %v
define i32 @as_a_number(ptr %out) {
  %p = alloca i32
  %number = ptrtoint ptr %p to i64
  store i64 %number, ptr %out
  store i32 1, ptr %p
  call void @unknown()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @loaded_back(
; CHECK: ret i32 %v
define i32 @loaded_back(ptr %out) {
  %p = alloca i32
  store ptr %p, ptr %out
  call void @unknown()
  %q = load ptr, ptr %out
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @fence_and_shared(
; CHECK: ret i32 %v
define i32 @fence_and_shared(ptr %p) {
  store i32 1, ptr %p
  fence acquire
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @fence_and_private(
; CHECK: ret i32 1
define i32 @fence_and_private() {
  %p = alloca i32
  store i32 1, ptr %p
  fence acquire
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @afterwards(
; CHECK: ret i32 1
define i32 @afterwards() {
  %p = alloca i32
  store i32 1, ptr %p
  call void @unknown()
  %v = load i32, ptr %p
  call void @keep(ptr %p)
  ret i32 %v
}

; CHECK-LABEL: @on_the_trip_before(
; CHECK: call void @keep(ptr %p, i32 %v)
define void @on_the_trip_before() {
  %p = alloca i32
  br label %loop
loop:
  store i32 1, ptr %p
  call void @unknown()
  %v = load i32, ptr %p
  call void @keep(ptr %p, i32 %v)
  br label %loop
}

declare void @keep(...)
declare void @unknown()
