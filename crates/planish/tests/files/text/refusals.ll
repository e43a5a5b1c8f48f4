; Malformed text gets an error that says what is wrong.

; RUN: echo 'define void @f() { %y = add i32 %x, 1 ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "use of undefined value '%x'"

; RUN: echo '@g = external global %T' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "use of undefined type '%T'"

; RUN: echo '!0 = !{!1}' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "use of undefined metadata '!1'"

; RUN: echo '@g = global i8 0 @g = global i8 0' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "'@g' is defined twice"

; RUN: echo 'define void @f() { %1 = add i8 0, 0 %1 = add i8 0, 0 ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "expected the number '%2' or a higher one"

; RUN: echo 'define void @f(i8 %x) { %y = add i32 %x, 1 ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "has type 'i8', but 'i32' is expected"

; RUN: echo 'define void @f() { %y = add i8 0, 0 }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "the block has no terminator"

; RUN: echo 'define void @f() { ret void, note !{} }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "expected the name of metadata"

; RUN: echo '@g = global float 0.1' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "'float' cannot hold this number exactly"

; RUN: echo '@g = global [1 x i8] c"a' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "this string is never closed"

; RUN: echo '!0 = !DISubrange(count: null)' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "'count' cannot be null"

; RUN: echo 'define void @f(...) { musttail call void (...) @f() ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "end in '...' if those of its caller do"

; RUN: echo '@g = global ptr @g uselistorder ptr @g, { 1, 0 }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "the list has 2 uses, but the global has 1"

; RUN: echo 'define void @f(i8 %x) { ret void, !note !{i8 %x} }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "a constant cannot refer to a local value"

; RUN: echo '@g = global ptr addrspace(1) bitcast (ptr @f to ptr addrspace(1)) declare void @f()' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "this kind of cast cannot go between these types"

; RUN: printf 'define void @f() {\n"a\\00b":\n ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "a name cannot contain a zero byte"
