; RUN: opt -passes=loop-rotate -S %s | FileCheck %s --check-prefix=ROTATE
; RUN: opt -passes=instcombine -S %s | FileCheck %s --check-prefix=COMBINE
; RUN: opt -passes=loop-vectorize -S %s | FileCheck %s --check-prefix=VECTOR
; A parallel loop has no dependences between trips, but it may have them within one.

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@table = global [1000 x i32] zeroinitializer

; If %a is %b, the body reads what the header has stored. After rotation, that is a trip earlier.
; ROTATE-LABEL: @store_in_header(
; ROTATE: body:
; ROTATE: load i32, {{.*}} !llvm.access.group
; ROTATE: store i32 %y, {{.*}} !llvm.access.group
; ROTATE: store i32 7, ptr %{{.*}}, align 4{{$}}
define void @store_in_header(ptr %a, ptr %b, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %a.at = getelementptr i32, ptr %a, i64 %i
  store i32 7, ptr %a.at, !llvm.access.group !0
  %more = icmp ne i64 %i, %n
  br i1 %more, label %body, label %exit
body:
  %b.at = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %b.at, !llvm.access.group !0
  %y = add i32 %x, 100
  store i32 %y, ptr %b.at, !llvm.access.group !0
  %next = add i64 %i, 1
  br label %head, !llvm.loop !2
exit:
  ret void
}

; The load moves into the trip after the store that it may read.
; COMBINE-LABEL: @load_for_next_trip(
; COMBINE: loop:
; COMBINE: load i32, ptr %{{.*}}, align 4{{$}}
; COMBINE: store i32 {{.*}} !llvm.access.group
define void @load_for_next_trip(ptr %a, ptr %b, i64 %n) {
entry:
  %first = load i32, ptr %a, !llvm.access.group !0
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %last = phi i32 [ %first, %entry ], [ %x, %loop ]
  %b.at = getelementptr i32, ptr %b, i64 %i
  store i32 %last, ptr %b.at, !llvm.access.group !0
  %a.at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %a.at, !llvm.access.group !0
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !3
exit:
  ret void
}

; Only one trip may be marked, and that may store to @table. So the load can go before the vector
; loop only after a test of overlap.
; VECTOR-LABEL: @fixed_load_on_some_trips(
; VECTOR: ptrtoint ptr %a
; VECTOR: load i32, ptr @table
; VECTOR: call void @llvm.masked.store
define void @fixed_load_on_some_trips(ptr %a, ptr noalias %marks, i64 %n) #0 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %mark.at = getelementptr i32, ptr %marks, i64 %i
  %mark = load i32, ptr %mark.at, !llvm.access.group !0
  %is.marked = icmp ne i32 %mark, 0
  br i1 %is.marked, label %marked, label %latch
marked:
  %a.at = getelementptr i32, ptr %a, i64 %i
  store i32 %mark, ptr %a.at, !llvm.access.group !0
  %seen = load i32, ptr @table, !llvm.access.group !0
  br label %latch
latch:
  %result = phi i32 [ 0, %loop ], [ %seen, %marked ]
  store i32 %result, ptr %mark.at, !llvm.access.group !0
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !4
exit:
  ret void
}

; Between trips, the promise stands in for the test.
; VECTOR-LABEL: @trusted(
; VECTOR-NOT: ptrtoint
; VECTOR: store <4 x i32>
define void @trusted(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %b.at = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %b.at, !llvm.access.group !0
  %y = add i32 %x, 1
  %a.at = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %a.at, !llvm.access.group !0
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !5
exit:
  ret void
}

attributes #0 = { "target-features"="+avx2" }

!0 = distinct !{}
!1 = !{!"llvm.loop.parallel_accesses", !0}
!2 = distinct !{!2, !1}
!3 = distinct !{!3, !1}
!4 = distinct !{!4, !1, !{!"llvm.loop.vectorize.width", i32 4}}
!5 = distinct !{!5, !1}
