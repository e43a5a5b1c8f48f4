; Each function has one planted mistake: in the second module, the text after an arrow replaces its line.
; RUN: sed -E 's/^.*; =[>]//' %s > after.ll
; RUN: not planish check %s after.ll | FileCheck %s
; RUN: planish check %s %s | FileCheck %s --check-prefix=SAME
; SAME: functions: 28 agree, 0 differ, 1 not exercised

@counter = global i32 0

declare void @observe(ptr)
declare void @make(ptr captures(none)) memory(argmem: readwrite)
declare void @first()
declare void @second()
declare void @may_exit() memory(inaccessiblemem: readwrite)
declare i32 @personality(...)

; CHECK: @kept_nsw differs: it returns poison instead of
; CHECK-NEXT: input: %a = {{.*}}, %b =
define i8 @kept_nsw(i8 %a, i8 %b) {
  %negated = sub i8 0, %b
  %sum = add nsw i8 %a, %negated ; => %sum = sub nsw i8 %a, %b
  ret i8 %sum
}

; CHECK: @kept_exact differs: it returns poison instead of
define i32 @kept_exact(i32 %a) {
  %quarter = lshr i32 %a, 2 ; => %quarter = lshr exact i32 %a, 2
  ret i32 %quarter
}

; CHECK: @kept_inbounds differs: it returns poison instead of
define ptr @kept_inbounds(ptr %p, i64 %offset) {
  %q = getelementptr i8, ptr %p, i64 %offset ; => %q = getelementptr inbounds i8, ptr %p, i64 %offset
  ret ptr %q
}

; CHECK: @load_forwarded_past_store differs: it returns 1 instead of 2
define i32 @load_forwarded_past_store(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %value = load i32, ptr %p
  ret i32 %value ; => ret i32 1
}

; CHECK: @load_forwarded_past_call differs: it returns 1 instead of
define i32 @load_forwarded_past_call() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @observe(ptr %slot)
  %value = load i32, ptr %slot
  ret i32 %value ; => ret i32 1
}

; CHECK: @equal_pointer differs: it has undefined behaviour
define void @equal_pointer(ptr %p, ptr %q) {
  %same = icmp eq ptr %p, %q
  br i1 %same, label %write, label %done
write:
  store i8 1, ptr %p ; => store i8 1, ptr %q
  br label %done
done:
  ret void
}

; CHECK: @lost_store differs: at the end, byte 0 of @counter
define void @lost_store() {
  store i32 7, ptr @counter ; =>
  ret void
}

; CHECK: @store_lost_before_call differs: at the call @first(), byte 0 of @counter
define void @store_lost_before_call() {
  store i32 7, ptr @counter ; =>
  call void @first()
  store i32 8, ptr @counter
  ret void
}

; CHECK: @undef_made_poison differs: it returns poison instead of undef
define i32 @undef_made_poison() {
  %slot = alloca i32
  %value = load i32, ptr %slot
  ret i32 %value ; => ret i32 poison
}

; CHECK: @wrong_byte_order differs: it returns 1 instead of 2
define i8 @wrong_byte_order() {
  %slot = alloca i16
  store i16 258, ptr %slot
  %low = load i8, ptr %slot
  ret i8 %low ; => ret i8 1
}

; CHECK: @select_made_and differs: it returns poison instead of false
define i1 @select_made_and(i1 %a, i1 %b) {
  %both = select i1 %a, i1 %b, i1 false ; => %both = and i1 %a, %b
  ret i1 %both
}

; CHECK: @lost_freeze differs: it returns poison
define i8 @lost_freeze(i8 %a) {
  %frozen = freeze i8 %a
  ret i8 %frozen ; => ret i8 %a
}

; CHECK: @branch_on_poison differs: it has undefined behaviour: the condition of a branch is poison
define void @branch_on_poison(i1 %c) {
  br label %next ; => br i1 %c, label %next, label %next
next:
  ret void
}

; CHECK: @hoisted_division differs: it has undefined behaviour: division by
define i32 @hoisted_division(i32 %a, i32 noundef %b) {
  %zero = icmp eq i32 %b, 0
  ; => %early = udiv i32 %a, %b
  br i1 %zero, label %none, label %divide
divide:
  %quotient = udiv i32 %a, %b
  ret i32 %quotient
none:
  ret i32 0
}

; CHECK: @load_hoisted_past_exit differs: it has undefined behaviour
define i32 @load_hoisted_past_exit(ptr %p) {
  ; => %early = load i32, ptr %p
  call void @may_exit()
  %value = load i32, ptr %p
  ret i32 %value
}

; CHECK: @raised_alignment differs: it has undefined behaviour: a read at an address that is not aligned
define i32 @raised_alignment(ptr %p) {
  %value = load i32, ptr %p, align 1 ; => %value = load i32, ptr %p, align 4
  ret i32 %value
}

; CHECK: @added_nonnull differs: it returns poison instead of null
define ptr @added_nonnull(ptr %p) { ; => define nonnull ptr @added_nonnull(ptr %p) {
  ret ptr %p
}

; CHECK: @swapped_calls differs: it calls @second() instead of @first()
define void @swapped_calls() {
  call void @first() ; => call void @second()
  call void @second() ; => call void @first()
  ret void
}

; CHECK: @lost_volatile differs: a volatile load is lost
define void @lost_volatile(ptr %p) {
  %unused = load volatile i32, ptr %p ; =>
  ret void
}

; CHECK: @tail_call_of_slot differs: the tail call @observe({{.*}}) accesses a stack slot
define void @tail_call_of_slot() {
  %slot = alloca i32
  call void @observe(ptr %slot) ; => tail call void @observe(ptr %slot)
  ret void
}

; CHECK: @made_in_place differs: at the end, byte {{[0-9]+}} of @counter
define void @made_in_place(i1 noundef %keep) {
  %slot = alloca i32
  call void @make(ptr %slot) ; => call void @make(ptr @counter)
  br i1 %keep, label %copy, label %done
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr @counter, ptr %slot, i64 4, i1 false) ; =>
  br label %done
done:
  ret void
}

; CHECK: @lost_cleanup differs: at the end, byte 0 of @counter
define void @lost_cleanup() personality ptr @personality {
  invoke void @first() to label %done unwind label %cleanup
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  store i32 1000, ptr @counter ; =>
  resume { ptr, i32 } %exception
done:
  ret void
}

; CHECK: @lost_sign_of_zero differs: it returns -0.0 (0x80000000) instead of 0.0
define float @lost_sign_of_zero(float %a) {
  %sum = fadd float %a, 0.0
  ret float %sum ; => ret float %a
}

; CHECK: @forgotten_nan differs: it returns true instead of false
define i1 @forgotten_nan(double %a) {
  %same = fcmp oeq double %a, %a
  ret i1 %same ; => ret i1 true
}

; CHECK: @bound_off_by_one differs: it returns true instead of false
; CHECK-NEXT: input: %a = 123456789
define i1 @bound_off_by_one(i64 %a) {
  %below = icmp slt i64 %a, 123456789 ; => %below = icmp sle i64 %a, 123456789
  ret i1 %below
}

; CHECK: @wrong_lane differs
define <3 x i7> @wrong_lane(<3 x i7> %a) {
  %b = shufflevector <3 x i7> %a, <3 x i7> poison, <3 x i32> <i32 2, i32 1, i32 0> ; => %b = shufflevector <3 x i7> %a, <3 x i7> poison, <3 x i32> <i32 2, i32 1, i32 1>
  ret <3 x i7> %b
}

; CHECK: @move_made_copy differs: it has undefined behaviour: the source and the destination of a copy overlap
define void @move_made_copy(ptr %to, ptr %from) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 16, i1 false) ; => call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 16, i1 false)
  ret void
}

; CHECK: @early_end_of_life differs: it returns poison instead of 5
define i32 @early_end_of_life() {
  %slot = alloca i32
  store i32 5, ptr %slot
  ; => call void @llvm.lifetime.end.p0(ptr %slot)
  %value = load i32, ptr %slot
  ret i32 %value
}

; CHECK: @endless_loop differs: it does not end
define void @endless_loop() {
entry:
  br label %loop
loop:
  %index = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %index, 1 ; => %next = add i8 %index, 2
  %again = icmp ne i8 %next, 5
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK: functions: 0 agree, 29 differ, 0 not exercised
