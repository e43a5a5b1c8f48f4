//! Shapes of loads, stores and stack slots.

use super::{Shape, cpu, gpu};

#[rustfmt::skip]
pub(super) const SHAPES: &[Shape] = &[
    // Each case of a switch sets its own slot, so each slot would need a wide phi.
    cpu("slot_for_each_case", "
define void @f(ptr %p, i32 %x) {
«  %s$i = alloca i32
  store i32 0, ptr %s$i
»  switch i32 %x, label %end [« i32 $i, label %b$i
» ]
«b$i:
  store i32 %x, ptr %s$i
  br label %end
»end:
«  %l$i = load i32, ptr %s$i
  store volatile i32 %l$i, ptr %p
»  ret void
}"),
    // One run of stores, whose values all come from one run of loads and depend on each other.
    cpu("run_of_dependent_stores", "
define void @f(ptr noalias %p, ptr noalias %q, i32 %v0) {
«  %a$i = getelementptr i32, ptr %q, i64 $i
  %x$i = load i32, ptr %a$i
»«  %m$i = xor i32 %x$i, %x$h
  %v$j = add i32 %m$i, %v$h
  %b$i = getelementptr i32, ptr %p, i64 $r
  store i32 %v$j, ptr %b$i
»  ret void
}"),
    // Many groups that are worth a vector, each on the state that the last one left.
    cpu("rounds_of_lanes", "
define void @f(ptr noalias %p, ptr noalias %q, double %x0, double %y0) {
«  %a$i = getelementptr [2 x double], ptr %q, i64 $i
  %b$i = getelementptr double, ptr %a$i, i64 1
  %k$i = load double, ptr %a$i
  %l$i = load double, ptr %b$i
  %x$j = fdiv double %x$i, %k$i
  %y$j = fdiv double %y$i, %l$i
  %c$i = getelementptr [2 x double], ptr %p, i64 $i
  %d$i = getelementptr double, ptr %c$i, i64 1
  store double %x$j, ptr %c$i
  store double %y$j, ptr %d$i
»  ret void
}"),
    // One long sum, and as many phis in the loop around it.
    cpu("long_sum_of_phis", "
define i32 @f(ptr %p, i32 %s0) {
entry:
  br label %loop
loop:
«  %v$i = phi i32 [ $i, %entry ], [ %w$i, %loop ]
»«  %a$i = getelementptr i32, ptr %p, i64 $i
  %x$i = load i32, ptr %a$i
  %w$i = xor i32 %v$i, %x$i
  %s$j = add i32 %s$i, %w$i
»  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %s$n
}"),
    // Many slots that stay, and many exits at which they die.
    gpu("slots_and_exits", "
declare void @use(ptr)
define void @f(ptr %p) {
«  %s$i = alloca i32
  call void @use(ptr %s$i)
»  br label %b0
«b$i:
  store i32 $i, ptr %s$i
  %c$i = load volatile i1, ptr %p
  br i1 %c$i, label %t$i, label %b$j
t$i:
  %l$i = load i32, ptr %s$h
  store volatile i32 %l$i, ptr %p
  ret void
»b$n:
  ret void
}"),
    // One block of stores through selects, which become branches.
    gpu("selected_slots", "
define i32 @f(ptr %p, i32 %v0) {
  %slot = alloca i32
«  %c$i = icmp ult i32 %v$i, $j
  %q$i = select i1 %c$i, ptr %slot, ptr %p
  store i32 $i, ptr %q$i
  %v$j = load i32, ptr %slot
»  ret i32 %v$n
}"),
    // Many small parts of one large constant.
    cpu("copies_of_a_table", "
@table = constant { «i32, »i8 } { «i32 $i, »i8 0 }
define void @f(ptr %p) {
  %slot = alloca [$n x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @table, i64 $n, i1 false)
«  %a$i = getelementptr i32, ptr %slot, i64 $i
  %l$i = load i32, ptr %a$i
  %k$i = load i64, ptr getelementptr (i32, ptr @table, i64 $i)
  store volatile i32 %l$i, ptr %p
  store volatile i64 %k$i, ptr %p
»  ret void
}"),
    // Accesses that all may overlap.
    gpu("unknown_aliases", "
define void @f(ptr %p, ptr %q) {
«  %i$i = load i64, ptr %q
  %a$i = getelementptr i32, ptr %p, i64 %i$i
  %l$i = load i32, ptr %a$h
  store i32 %l$i, ptr %a$i
»  ret void
}"),
    // Stores that make one fill, last byte first.
    gpu("adjacent_bytes", "
define void @f(ptr %p) {
«  %a$i = getelementptr inbounds i8, ptr %p, i64 $r
  store i8 0, ptr %a$i
»  ret void
}"),
    // Loads from far above, past many joins.
    gpu("conditional_stores", "
define i32 @f(ptr noalias %p, ptr noalias %q, i32 %v0) {
«  %a$i = getelementptr inbounds i32, ptr %p, i64 $i
  store i32 $i, ptr %a$i
»  br label %b0
«b$i:
  %l$i = load i32, ptr %a$i
  %v$j = mul i32 %v$i, %l$i
  %c$i = icmp ult i32 %v$j, $j
  br i1 %c$i, label %t$i, label %b$j
t$i:
  store i32 %v$i, ptr %q
  br label %b$j
»b$n:
  ret i32 %v$n
}"),
    // Many slots that are all live through many blocks.
    gpu("long_lived_slots", "
define i32 @f(ptr %p, i32 %v0) {
«  %s$i = alloca i32
  store i32 $i, ptr %s$i
»  br label %b0
«b$i:
  %c$i = load volatile i1, ptr %p
  br i1 %c$i, label %t$i, label %b$j
t$i:
  store i32 %v0, ptr %s$i
  br label %b$j
»b$n:
«  %l$i = load i32, ptr %s$i
  %v$j = mul i32 %v$i, %l$i
»  ret i32 %v$n
}"),
    // Each slot holds the address of the one before.
    gpu("pointer_tower", "
define ptr @f(ptr %s0) {
«  %s$j = alloca ptr
  store ptr %s$i, ptr %s$j
»  %l0 = getelementptr i8, ptr %s$n, i64 0
«  %l$j = load ptr, ptr %l$i
»  ret ptr %l$n
}"),
    // Many whole copies of a slot with many parts.
    gpu("copied_tile", "
define void @f(ptr %p, i8 %x) {
  %tile = alloca [$n x i8]
«  %a$i = getelementptr inbounds i8, ptr %tile, i64 $i
  store i8 %x, ptr %a$i
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %tile, i64 $n, i1 false)
»  ret void
}"),
    // Large temporaries, each copied from the one before and lent to a call.
    gpu("copy_chain", "
declare void @reads(ptr readonly captures(none))
define void @f(ptr %s0) {
«  %s$j = alloca [64 x i8]
»«  call void @llvm.lifetime.start.p0(ptr %s$j)
  call void @llvm.memcpy.p0.p0.i64(ptr %s$j, ptr %s$i, i64 64, i1 false)
  call void @reads(ptr %s$j)
»«  call void @llvm.lifetime.end.p0(ptr %s$j)
»  ret void
}"),
    // One slot with many lifetimes, in each of which it escapes.
    gpu("many_lifetimes", "
declare void @use(ptr)
define void @f(ptr %p) {
  %slot = alloca { i32, i32 }
«  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 $i, ptr %slot
  call void @use(ptr %slot)
  %l$i = load i32, ptr %slot
  store i32 %l$i, ptr %p
  call void @llvm.lifetime.end.p0(ptr %slot)
»  ret void
}"),
    // Allocations that each point to the one before.
    cpu("heap_list", r#"
declare noalias ptr @malloc(i64) allockind("alloc,uninitialized") allocsize(0) "alloc-family"="malloc"
declare void @free(ptr allocptr) allockind("free") "alloc-family"="malloc"
define void @f(ptr %p0) {
«  %p$j = call ptr @malloc(i64 8)
  store ptr %p$i, ptr %p$j
»«  call void @free(ptr %p$j)
»  ret void
}"#),
    // One loop over many variables that could be kept in registers.
    cpu("globals_in_a_loop", "
«@g$i = global i32 0
»define void @f(i32 %count) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
«  %l$i = load i32, ptr @g$i
  %a$i = xor i32 %l$i, %i
  store i32 %a$i, ptr @g$i
»  %next = add i32 %i, 1
  %c = icmp ult i32 %next, %count
  br i1 %c, label %loop, label %end
end:
  ret void
}"),
    // Library calls on each tail of one string.
    cpu("long_string", r#"
@text = constant [$m x i8] c"«a»\00"
declare i64 @strlen(ptr)
define void @f(ptr %p) {
«  %l$i = call i64 @strlen(ptr getelementptr (i8, ptr @text, i64 $i))
  store volatile i64 %l$i, ptr %p
»  ret void
}"#),
    // One pointer that is accessed as many types.
    gpu("clashing_pointees", "
«%t$i = type { i32, [$j x float] }
»define void @f(ptr addrspace(1) %p, i64 %i) {
«  %a$i = getelementptr %t$i, ptr addrspace(1) %p, i64 %i, i32 1, i64 %i
  store float 0.0, ptr addrspace(1) %a$i
»  ret void
}"),
    // Branches in a row whose arms load and store the same element.
    cpu("common_accesses", "
define void @f(ptr %p, i64 %i) {
  %slot = alloca [8 x i32]
  store volatile ptr %slot, ptr %p
  br label %b0
«b$i:
  %c$i = load volatile i8, ptr %p
  switch i8 %c$i, label %l$i [ i8 0, label %r$i ]
l$i:
  %p$i = getelementptr i32, ptr %slot, i64 %i
  %u$i = load i32, ptr %p$i
  store i32 %u$i, ptr %p
  store i32 $i, ptr %p$i
  br label %b$j
r$i:
  %q$i = getelementptr i32, ptr %slot, i64 %i
  %v$i = load i32, ptr %q$i
  store i32 %v$i, ptr %q$i
  br label %b$j
»b$n:
  ret void
}"),
];
