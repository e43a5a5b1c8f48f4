; Code that parses but breaks a rule is refused.

; RUN: echo 'define void @f(i1 %c) { br i1 %c, label %a, label %b a: %x = add i8 0, 0 br label %b b: %y = add i8 %x, 0 ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "not defined on every path"

; RUN: echo 'define void @f() { %x = add i8 %x, 0 ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "not defined on every path"

; RUN: echo 'define void @f() { a: br label %a }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "error:"

; RUN: echo 'define void @f() { a: br label %b b: %x = phi i8 [ 0, %b ] ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "phi"

; RUN: echo 'define void @f() { ret i8 0 }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "error:"

; RUN: echo 'define void @f(ptr %p) { call void @llvm.lifetime.start.p0(ptr %p) ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "a lifetime marker takes an alloca"

; RUN: echo 'define void @f(i1 %c) { %n = call i8 @llvm.ctlz.i8(i8 0, i1 %c) ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "an 'immarg' parameter takes a constant number"

; RUN: echo 'define void @f(<vscale x 2 x i8> %v) { %w = call <vscale x 2 x i8> @llvm.vector.splice.left(<vscale x 2 x i8> %v, <vscale x 2 x i8> %v, i32 2) ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "takes an offset within the vector"

; RUN: echo 'define void @f() { musttail call void @f() unreachable }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "must be followed by a return"

; RUN: echo 'define void @f() { %x = load i8, ptr null, !nonnull !{} ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "this instruction cannot have '!nonnull'"

; RUN: echo 'define void @f() { call void @f(), !prof !{!"weights", i32 1} ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "'!prof' must hold"

; RUN: echo 'define void @f() { call void @f(), !prof !{!"branch_weights", i32 1, i32 2} ret void }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "one integer for each way"

; RUN: echo 'define void @f() personality ptr @f { invoke void @f() to label %a unwind label %b a: ret void b: %p = cleanuppad within none [] call void @llvm.objc.release(ptr null) cleanupret from %p unwind to caller }' \
; RUN:   | not opt -disable-output 2>&1 | grep -F "in a funclet, this call needs"
