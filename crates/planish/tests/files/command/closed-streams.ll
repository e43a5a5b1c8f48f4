; Messages that cannot be written do not stop the work. Descriptor 3 is a pipe that nothing reads.
; RUN: mkfifo pipe && echo 'target triple = "nvptx64"' > other.ll
; RUN: exec 4<> pipe 3> pipe 4<&-; llvm-link %s other.ll -o linked.bc 2>&3 && test -s linked.bc
; RUN: exec 4<> pipe 3> pipe 4<&-; opt -passes=dce -print-changed=cdiff %s -o out.bc 2>&3 && test -s out.bc
; RUN: opt -passes=dce -stats -time-passes -disable-output %s 2> /dev/full
; RUN: not opt absent.ll 2> /dev/full

; A program ends quietly when its reader has gone.
; RUN: planish run %s 2> errors | head -1; test "$(kill -l $?)" = PIPE && test ! -s errors

target triple = "x86_64-unknown-linux-gnu"

@text = constant [4 x i8] c"yes\00"

declare i32 @puts(ptr)

define i32 @main() {
  %unused = add i32 1, 2
  br label %loop
loop:
  call i32 @puts(ptr @text)
  br label %loop
}
