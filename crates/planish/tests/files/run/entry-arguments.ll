; An entry function other than main gets one argument for each parameter.
; RUN: planish run --entry-function=mix %s -- -3 2.5 A; test $? = 67
; RUN: not planish run --entry-function=mix %s 1 2>&1 | grep 'has 3 parameters, and 1 arguments are given'
; RUN: not planish run --entry-function=mix %s 256 0 A 2>&1 | grep "'256' cannot be passed as parameter 1"

; One with the parameters of main gets a command line, unless the arguments would also fit as they are.
; RUN: planish run --entry-function=start %s a b c; test $? = 4
; RUN: not planish run --entry-function=start %s 7 text 2>&1 | grep "or for its 'argv'"

define i32 @mix(i8 %small, double %factor, ptr %text) {
  %wide = sext i8 %small to i32
  %twice = fadd double %factor, %factor
  %whole = fptosi double %twice to i32
  %letter = load i8, ptr %text
  %code = zext i8 %letter to i32
  %part = add i32 %wide, %whole
  %sum = add i32 %part, %code
  ret i32 %sum
}

define i32 @start(i32 %count, ptr %arguments) {
  ret i32 %count
}
