; Globals, attributes and module flags that break a rule are refused.

; RUN: echo '@g = common global i8 1' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "a common variable starts as zero"

; RUN: echo '@g = appending global i8 0' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "only an array can have 'appending' linkage"

; RUN: echo '@g = internal hidden global i8 0' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "has no visibility"

; RUN: echo '@a = alias i8, ptr @b @b = alias i8, ptr @a' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "alias"

; RUN: echo 'define void @llvm.trap() { ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "an intrinsic cannot be defined"

; RUN: echo 'declare void @f(i8 zeroext signext)' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "exclude each other"

; RUN: echo 'declare void @f(i8 nonnull)' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "does not apply to a value of this type"

; RUN: echo 'declare void @f() optnone' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "'optnone' needs 'noinline'"

; RUN: echo 'declare void @llvm.other(i8 immarg zeroext)' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "'immarg' goes with no attribute but 'range'"

; RUN: echo '!llvm.module.flags = !{!0, !0} !0 = !{i32 1, !"a", i32 1}' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "is given twice"
