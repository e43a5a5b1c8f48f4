; A limit may reach far past the end of a string, even over the destination.
; RUN: planish run %s | FileCheck %s
; CHECK: abc|
; RUN: not planish run --entry-function=padding_over_source %s 2>&1 | FileCheck %s --check-prefix=OVERLAP
; RUN: not planish run --entry-function=text_over_source_end %s 2>&1 | FileCheck %s --check-prefix=OVERLAP
; OVERLAP: the source and the destination of a copy overlap
; RUN: not planish run --entry-function=many_digits %s 2>&1 | FileCheck %s --check-prefix=DIGITS
; DIGITS: the memory limit is reached

@short = constant [4 x i8] c"abc\00"
@buffer = global [100 x i8] zeroinitializer
@string = constant [6 x i8] c"%.*s|\00"
@number = constant [5 x i8] c"%.*d\00"

declare ptr @strncpy(ptr, ptr, i64)
declare i32 @printf(ptr, ...)

define i32 @main() {
  call ptr @strncpy(ptr @buffer, ptr @short, i64 100)
  call i32 (ptr, ...) @printf(ptr @string, i32 100000, ptr @buffer)
  ret i32 0
}

define void @padding_over_source() {
  call ptr @strncpy(ptr @buffer, ptr getelementptr (i8, ptr @buffer, i64 50), i64 51)
  ret void
}

define void @text_over_source_end() {
  store i8 65, ptr @buffer
  call ptr @strncpy(ptr getelementptr (i8, ptr @buffer, i64 1), ptr @buffer, i64 10)
  ret void
}

define void @many_digits() {
  call i32 (ptr, ...) @printf(ptr @number, i32 100000, i32 1)
  ret void
}
