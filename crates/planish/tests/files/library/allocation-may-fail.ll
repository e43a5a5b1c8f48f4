; An allocation that is left out is taken to succeed only if its request is valid.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare ptr @aligned_alloc(i64, i64)
declare ptr @arena_alloc(i64, i64) allockind("alloc,aligned") allocsize(0)

; CHECK-LABEL: @valid(
; CHECK-NEXT: ret i1 false
define i1 @valid(i64 %n) {
  %any = call ptr @malloc(i64 %n)
  %aligned = call ptr @aligned_alloc(i64 16, i64 48)
  %unchecked = call ptr @aligned_alloc(i64 %n, i64 48)
  %first = icmp eq ptr %any, null
  %second = icmp eq ptr %aligned, null
  %either = or i1 %first, %second
  ret i1 %either
}

declare void @results(i1, i1, i1, i1, i1)

; CHECK-LABEL: @doubtful(
; CHECK: call void @results(i1 %a, i1 %b, i1 %c, i1 %d, i1 %e)
define void @doubtful(i64 %n) {
  %huge = call ptr @malloc(i64 -1)
  %product = call ptr @calloc(i64 %n, i64 24)
  %odd = call ptr @aligned_alloc(i64 24, i64 48)
  %ragged = call ptr @aligned_alloc(i64 32, i64 48)
  %unknown = call ptr @arena_alloc(i64 8, i64 %n)
  %a = icmp eq ptr %huge, null
  %b = icmp eq ptr %product, null
  %c = icmp eq ptr %odd, null
  %d = icmp eq ptr %ragged, null
  %e = icmp eq ptr %unknown, null
  call void @results(i1 %a, i1 %b, i1 %c, i1 %d, i1 %e)
  ret void
}
