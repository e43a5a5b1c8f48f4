; Each function gains an attribute that does not hold: in the second module, the text after an arrow replaces
; its line.
; RUN: sed -E 's/^.*; =[>]//' %s > after.ll
; RUN: not planish check %s after.ll | FileCheck %s
; RUN: planish check after.ll after.ll | FileCheck %s --check-prefix=SAME
; SAME: functions: {{[0-9]+}} agree, 0 differ

@counter = global i32 0
@kept = global ptr null

declare void @anything()
declare void @take(ptr)
declare void @wait() nounwind memory(none)
declare void @free(ptr)

; CHECK: @writes differs: it has undefined behaviour: a write that the memory attribute
define void @writes() { ; => define void @writes() memory(read) {
  store i32 1, ptr @counter
  ret void
}

; CHECK: @reads differs: it returns poison
define i32 @reads() { ; => define i32 @reads() memory(none) {
  %value = load i32, ptr @counter
  ret i32 %value
}

; The second node is no argument, although the same object may also be passed as one.
; CHECK: @follows_link differs: it has undefined behaviour: a write that the memory attribute
define void @follows_link(ptr %node) { ; => define void @follows_link(ptr %node) memory(argmem: readwrite) {
  %next = load ptr, ptr %node
  store i8 0, ptr %next
  ret void
}

; CHECK: @calls_out differs: it has undefined behaviour: a call may access memory
define void @calls_out() { ; => define void @calls_out() memory(argmem: readwrite) {
  call void @anything()
  ret void
}

; CHECK: @keeps differs: it has undefined behaviour: a pointer stays in memory
define void @keeps(ptr %p) { ; => define void @keeps(ptr captures(address) %p) {
  store ptr %p, ptr @kept
  ret void
}

; CHECK: @gives_back differs: it has undefined behaviour: a pointer is returned
define ptr @gives_back(ptr %p) { ; => define ptr @gives_back(ptr captures(none) %p) {
  %next = getelementptr i8, ptr %p, i64 1
  ret ptr %next
}

; CHECK: @passes_on differs: it has undefined behaviour: a pointer is passed on
define void @passes_on(ptr %p) { ; => define void @passes_on(ptr captures(none) %p) {
  call void @take(ptr %p)
  ret void
}

; CHECK: @compares differs: it returns false instead of true
define i1 @compares(ptr %p, ptr %q) { ; => define i1 @compares(ptr captures(none) %p, ptr %q) {
  %same = icmp eq ptr %p, %q
  ret i1 %same
}

; CHECK: @unwinds differs: it has undefined behaviour: a nounwind function unwinds
define void @unwinds() { ; => define void @unwinds() nounwind {
  call void @anything()
  ret void
}

; CHECK: @recurses differs: it has undefined behaviour: a norecurse function recurses
define void @recurses(i1 %again) { ; => define void @recurses(i1 %again) norecurse {
  br i1 %again, label %deeper, label %done
deeper:
  call void @recurses(i1 false)
  br label %done
done:
  ret void
}

; CHECK: @may_be_called_back differs: it promises norecurse, which the call @anything() need not keep
define void @may_be_called_back() { ; => define void @may_be_called_back() norecurse {
  call void @anything()
  ret void
}

; CHECK: @spins differs: it has undefined behaviour: a willreturn function loops for ever
define void @spins(i1 %stuck) { ; => define void @spins(i1 %stuck) willreturn {
entry:
  br label %loop
loop:
  br i1 %stuck, label %loop, label %done
done:
  ret void
}

; CHECK: @waits differs: it has undefined behaviour: a call does not return, in spite of willreturn
define void @waits() { ; => define void @waits() willreturn {
  call void @wait()
  ret void
}

; CHECK: @returns differs: it has undefined behaviour: a noreturn function returns
define void @returns() { ; => define void @returns() noreturn {
  ret void
}

; CHECK: @frees differs: it has undefined behaviour: memory is freed in spite of nofree
define void @frees(ptr %p) { ; => define void @frees(ptr %p) nofree {
  call void @free(ptr %p)
  ret void
}

; CHECK: @synchronises differs: it has undefined behaviour: a nosync function synchronises
define void @synchronises() { ; => define void @synchronises() nosync {
  fence seq_cst
  ret void
}

; The pointer goes through memory, and stays based on the parameter.
; CHECK: @not_readonly differs: it has undefined behaviour: a write through a parameter
define void @not_readonly(ptr %p) { ; => define void @not_readonly(ptr readonly %p) {
  %slot = alloca ptr
  %copy = alloca ptr
  store ptr %p, ptr %slot
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %slot, i64 8, i1 false)
  %again = load ptr, ptr %copy
  store i8 1, ptr %again
  ret void
}

; CHECK: @not_writeonly differs: it returns poison
define i8 @not_writeonly(ptr %p) { ; => define i8 @not_writeonly(ptr writeonly %p) {
  %value = load i8, ptr %p
  ret i8 %value
}

; CHECK: @not_readnone differs: it has undefined behaviour: a {{call may read|write through}}
define void @not_readnone(ptr %p) { ; => define void @not_readnone(ptr readnone %p) {
  call void @take(ptr %p)
  ret void
}

; CHECK: @returns_other differs: it has undefined behaviour: a function does not return the argument
define i8 @returns_other(i8 %a, i8 %b) { ; => define i8 @returns_other(i8 returned %a, i8 %b) {
  ret i8 %b
}

; CHECK: @writes_half differs: at the end, byte {{[0-9]+}} of {{.*}} starts [undef undef
define void @writes_half(ptr %p) { ; => define void @writes_half(ptr initializes((0, 4)) %p) {
  store i16 0, ptr %p
  ret void
}

; CHECK: @overlaps differs: it has undefined behaviour: memory that changes is accessed through a noalias
define i8 @overlaps(ptr %p, ptr %q) { ; => define i8 @overlaps(ptr noalias %p, ptr %q) {
  store i8 1, ptr %p
  %value = load i8, ptr %q
  ret i8 %value
}

; CHECK: @not_fresh differs: it has undefined behaviour: a noalias result
define ptr @not_fresh() { ; => define noalias ptr @not_fresh() {
  ret ptr @counter
}

; CHECK: @not_dead differs: at the end, byte {{[0-9]+}} of {{.*}} starts [poison
define void @not_dead(ptr %p) { ; => define void @not_dead(ptr dead_on_return %p) {
  store i8 1, ptr %p
  ret void
}

; CHECK: functions: 0 agree, 24 differ, 0 not exercised
