target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@integers = constant [36 x i8] c"%d|%5u|%-4x|%03hhd|%+lld|%#o|%c|%%\0A\00"
@floats = constant [21 x i8] c"%f|%8.2e|%g|%g|%.0f\0A\00"
@strings = constant [20 x i8] c"%s|%.3s|%*s|%zu|%d\0A\00"
@pair = constant [7 x i8] c"%s %d\0A\00"
@hello = constant [6 x i8] c"hello\00"
@start = constant [6 x i8] c"start\00"
@end = constant [4 x i8] c"end\00"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @construct, ptr null }]

declare i32 @printf(ptr, ...)
declare i32 @vprintf(ptr, ptr)
declare i32 @puts(ptr)
declare ptr @malloc(i64)
declare ptr @realloc(ptr, i64)
declare void @free(ptr)
declare ptr @strcpy(ptr, ptr)
declare ptr @strcat(ptr, ptr)
declare ptr @strchr(ptr, i32)
declare i64 @strlen(ptr)
declare i32 @strncmp(ptr, ptr, i64)
declare double @sqrt(double)
declare void @exit(i32)

define void @construct() {
  call i32 @puts(ptr @start)
  ret void
}

define void @say(ptr %format, ...) {
  %list = alloca [32 x i8], align 16
  call void @llvm.va_start(ptr %list)
  call i32 @vprintf(ptr %format, ptr %list)
  call void @llvm.va_end(ptr %list)
  ret void
}

define i32 @sum(i32 %unused, ...) {
  %list = alloca [32 x i8], align 16
  call void @llvm.va_start(ptr %list)
  %first = va_arg ptr %list, i32
  %second = va_arg ptr %list, i32
  call void @llvm.va_end(ptr %list)
  %sum = add i32 %first, %second
  ret i32 %sum
}

define i32 @main(i32 %count, ptr %arguments) {
  call i32 (ptr, ...) @printf(ptr @integers, i32 -5, i32 42, i32 255, i32 263, i64 1099511627776, i32 8, i32 65)
  %root = call double @sqrt(double 2.0)
  call i32 (ptr, ...) @printf(ptr @floats, double %root, double 12345.678, double 1.0e-5, double 100.0, double 2.5)
  %small = call ptr @malloc(i64 6)
  call ptr @strcpy(ptr %small, ptr @hello)
  %large = call ptr @realloc(ptr %small, i64 32)
  call ptr @strcat(ptr %large, ptr @end)
  %tail = call ptr @strchr(ptr %large, i32 111)
  %length = call i64 @strlen(ptr %large)
  %order = call i32 @strncmp(ptr %large, ptr @hello, i64 5)
  call i32 (ptr, ...) @printf(ptr @strings, ptr %large, ptr %tail, i32 5, ptr @end, i64 %length, i32 %order)
  call void @free(ptr %large)
  %place = getelementptr ptr, ptr %arguments, i64 1
  %argument = load ptr, ptr %place
  %sum = call i32 (i32, ...) @sum(i32 0, i32 40, i32 %count)
  call void (ptr, ...) @say(ptr @pair, ptr %argument, i32 %sum)
  call void @exit(i32 3)
  unreachable
}
