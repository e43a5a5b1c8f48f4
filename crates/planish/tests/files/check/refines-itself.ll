; A module refines itself, whichever format it is read from.
; RUN: llvm-as %s -o same.bc
; RUN: planish check -v --skip-local %s same.bc | FileCheck %s
; RUN: opt -O2 --check-each -disable-output same.bc
; CHECK: functions: 4 agree, 0 differ, 0 not exercised

@labels = global [2 x ptr] [ptr blockaddress(@dispatch, %2), ptr blockaddress(@dispatch, %1)]
@cache = internal global ptr null

declare void @look(ptr)
declare void @tick()
declare ptr @malloc(i64)

; The readers number these blocks in different orders.
define void @dispatch() {
  call void @look(ptr blockaddress(@dispatch, %2))
  br label %1
1:
  br label %2
2:
  ret void
}

; Only this module knows where the block is, so the unknown function cannot change it.
define i8 @cached() {
  %block = call ptr @malloc(i64 1)
  store i8 3, ptr %block
  store ptr %block, ptr @cache
  call void @tick()
  %value = load i8, ptr %block
  ret i8 %value
}

; Memory holds patterns that are no 80-bit number.
define x86_fp80 @halved(ptr %p) {
  %value = load x86_fp80, ptr %p
  %same = fmul x86_fp80 %value, 0xK3FFF8000000000000000
  ret x86_fp80 %same
}

; The slot has escaped, but while the callee runs only its parameter leads to it.
define internal i8 @reads_twice(ptr noalias %p) noinline {
  %first = load i8, ptr %p
  call void @tick()
  %second = load i8, ptr %p
  %difference = sub i8 %first, %second
  ret i8 %difference
}

define i8 @lends_slot() {
  %slot = alloca i8
  store i8 0, ptr %slot
  call void @look(ptr %slot)
  %difference = call i8 @reads_twice(ptr %slot)
  ret i8 %difference
}
