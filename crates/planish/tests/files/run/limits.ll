; RUN: not planish run --entry-function=spin --max-steps=1000 %s 2>&1 | FileCheck %s --check-prefix=STEPS
; RUN: not planish run --entry-function=hoard --max-memory=100000 %s 2>&1 | FileCheck %s --check-prefix=MEMORY
; RUN: not planish run --entry-function=recurse %s 2>&1 | FileCheck %s --check-prefix=MEMORY
; RUN: not planish run --entry-function=outside %s 2>&1 | FileCheck %s --check-prefix=OUTSIDE
; RUN: not planish run %s 2>&1 | FileCheck %s --check-prefix=MAIN
; STEPS: the step limit is reached
; MEMORY: the memory limit is reached
; OUTSIDE: does not support the external function @getpid
; MAIN: the module does not define @main

declare ptr @calloc(i64, i64)
declare i32 @getpid()

define void @spin() {
  br label %loop
loop:
  br label %loop
}

define void @hoard() {
  br label %loop
loop:
  %block = call ptr @calloc(i64 1, i64 1000)
  br label %loop
}

define void @recurse() {
  call void @recurse()
  ret void
}

define i32 @outside() {
  %id = call i32 @getpid()
  ret i32 %id
}
