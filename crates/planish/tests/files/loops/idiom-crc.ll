; RUN: opt -O2 -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK: [256 x i32] [i32 0, i32 1996959894, i32 -301047508,

; CHECK-LABEL: @crc32(
; CHECK: load i32
; CHECK: lshr i32 %{{.*}}, 8
define i32 @crc32(ptr %a, i64 %n, i32 %poly) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %crc = phi i32 [ -1, %entry ], [ %new, %latch ]
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %wide = zext i8 %x to i32
  %mixed = xor i32 %crc, %wide
  br label %bit
bit:
  %k = phi i32 [ 0, %loop ], [ %more, %bit ]
  %old = phi i32 [ %mixed, %loop ], [ %new, %bit ]
  %low = and i32 %old, 1
  %even = icmp eq i32 %low, 0
  %half = lshr i32 %old, 1
  %term = select i1 %even, i32 0, i32 -306674912
  %new = xor i32 %half, %term
  %more = add i32 %k, 1
  %all = icmp eq i32 %more, 8
  br i1 %all, label %latch, label %bit
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %new
}

; CHECK-LABEL: @any_polynomial(
; CHECK-NOT: load i32
define i32 @any_polynomial(ptr %a, i64 %n, i32 %poly) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %crc = phi i32 [ -1, %entry ], [ %new, %latch ]
  %x.at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %x.at
  %wide = zext i8 %x to i32
  %mixed = xor i32 %crc, %wide
  br label %bit
bit:
  %k = phi i32 [ 0, %loop ], [ %more, %bit ]
  %old = phi i32 [ %mixed, %loop ], [ %new, %bit ]
  %low = and i32 %old, 1
  %even = icmp eq i32 %low, 0
  %half = lshr i32 %old, 1
  %term = select i1 %even, i32 0, i32 %poly
  %new = xor i32 %half, %term
  %more = add i32 %k, 1
  %all = icmp eq i32 %more, 8
  br i1 %all, label %latch, label %bit
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %new
}
