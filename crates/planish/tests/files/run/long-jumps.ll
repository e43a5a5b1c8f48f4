; longjmp makes setjmp return again, through any number of frames. A variable keeps what was last stored.
; RUN: planish run %s | FileCheck %s
; RUN: not planish run --entry-function=too_late %s 2>&1 | FileCheck %s --check-prefix=LATE
; CHECK: setjmp gives 0 in round 0
; CHECK-NEXT: setjmp gives 1 in round 1
; CHECK-NEXT: setjmp gives 5 in round 2
; LATE: undefined behaviour: a longjmp to a buffer that no call in progress has set

@buffer = global [64 x i64] zeroinitializer
@format = constant [29 x i8] c"setjmp gives %d in round %d\0A\00"

declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32) noreturn
declare i32 @printf(ptr, ...)

define void @bail_out(i32 %value) {
  call void @longjmp(ptr @buffer, i32 %value)
  unreachable
}

define i32 @main() {
  %rounds = alloca i32
  store volatile i32 0, ptr %rounds
  %given = call i32 @_setjmp(ptr @buffer)
  %round = load volatile i32, ptr %rounds
  call i32 (ptr, ...) @printf(ptr @format, i32 %given, i32 %round)
  %next = add i32 %round, 1
  store volatile i32 %next, ptr %rounds
  %is.last = icmp eq i32 %round, 2
  br i1 %is.last, label %done, label %jump
jump:
  %value = mul i32 %round, 5
  call void @bail_out(i32 %value)
  unreachable
done:
  ret i32 0
}

define void @set_and_return() {
  call i32 @_setjmp(ptr @buffer)
  ret void
}

define void @too_late() {
  call void @set_and_return()
  call void @bail_out(i32 1)
  ret void
}
