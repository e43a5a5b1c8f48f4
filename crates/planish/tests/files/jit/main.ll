; The link named lli compiles, and the program has the C library of the process.
; RUN: (GREETING=hello lli %s word; echo "status $?") | FileCheck %s
; RUN: (GREETING=hello planish run --jit -O0 %s word; echo "status $?") | FileCheck %s
; RUN: (GREETING=hello lli -force-interpreter=false %s word; echo "status $?") | FileCheck %s
; CHECK: constructor
; CHECK-NEXT: word hello
; CHECK-NEXT: handler
; CHECK-NEXT: destructor
; CHECK-NEXT: status 2

; The interpreter has no environment.
; RUN: not lli -force-interpreter %s word 2>&1 | FileCheck %s --check-prefix=INTERPRETED
; RUN: not planish run %s word 2>&1 | FileCheck %s --check-prefix=INTERPRETED
; INTERPRETED: error: {{.*}}getenv

; RUN: (lli --entry-function=truth %s; echo "status $?") | FileCheck %s --check-prefix=ENTRY
; ENTRY: status 1

; RUN: not lli --entry-function=half %s 8 2>&1 | FileCheck %s --check-prefix=PARAMETERS
; PARAMETERS: error: the JIT passes @half only 'argc', 'argv' and 'envp': use -force-interpreter
; RUN: not lli --max-steps=5 %s 2>&1 | FileCheck %s --check-prefix=LIMIT
; LIMIT: error: the JIT has no --max-steps
; RUN: not planish run --perf-map %s 2>&1 | FileCheck %s --check-prefix=PERF
; PERF: error: --perf-map is only for --jit

@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @first, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @last, ptr null }]
@constructor = private constant [12 x i8] c"constructor\00"
@destructor = private constant [11 x i8] c"destructor\00"
@handler = private constant [8 x i8] c"handler\00"
@name = private constant [9 x i8] c"GREETING\00"
@format = private constant [7 x i8] c"%s %s\0A\00"

declare i32 @puts(ptr)
declare i32 @printf(ptr, ...)
declare ptr @getenv(ptr)
declare i32 @atexit(ptr)

define internal void @first() {
  call i32 @puts(ptr @constructor)
  ret void
}

define internal void @last() {
  call i32 @puts(ptr @destructor)
  ret void
}

define internal void @at_exit() {
  call i32 @puts(ptr @handler)
  ret void
}

define i32 @main(i32 %count, ptr %arguments) {
  call i32 @atexit(ptr @at_exit)
  %second = getelementptr ptr, ptr %arguments, i64 1
  %word = load ptr, ptr %second
  %greeting = call ptr @getenv(ptr @name)
  call i32 (ptr, ...) @printf(ptr @format, ptr %word, ptr %greeting)
  ret i32 %count
}

define internal i1 @truth() {
  ret i1 true
}

define i32 @half(i32 %number) {
  %half = lshr i32 %number, 1
  ret i32 %half
}
