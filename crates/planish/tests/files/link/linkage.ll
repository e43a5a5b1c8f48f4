; The stronger definition wins, and of equals the first.
; RUN: llvm-link -S %s %S/inputs/linkage.ll | FileCheck %s

@weak_then_strong = weak global i32 1
@strong_then_weak = global i32 1
@both_weak = weak global i32 1
@once_then_weak = linkonce global i32 1
@common = common global i32 0, align 16
@hidden_there = unnamed_addr global i32 1
@maybe = extern_weak global i32
@copied = available_externally global i32 1
@local = internal global i32 1
@uses = global [4 x ptr] [ptr @once_then_weak, ptr @maybe, ptr @copied, ptr @local]

; CHECK: @weak_then_strong = global i32 2
; CHECK: @strong_then_weak = global i32 1
; CHECK: @both_weak = weak global i32 1
; CHECK: @once_then_weak = weak global i32 2
; CHECK: @common = common global i64 0, align 16
; CHECK: @hidden_there = hidden global i32 1
; CHECK: @maybe = external global i32
; CHECK: @copied = global i32 2
; CHECK: [[LOCAL:@local\.[0-9]+]] = internal global i32 1
; CHECK: @uses = global [4 x ptr] [ptr @once_then_weak, ptr @maybe, ptr @copied, ptr [[LOCAL]]]
; CHECK: @local = global i32 2
; CHECK-NOT: unused
