//! Shapes of control flow.

use super::{Shape, cpu, gpu};

#[rustfmt::skip]
pub(super) const SHAPES: &[Shape] = &[
    // Edges into wide phis turn out dead, one by one.
    gpu("dead_edges", "
define i32 @f(i32 %v0, ptr %p) {
  br label %b0
«b$i:
  %v$j = load volatile i32, ptr %p
  br i1 false, label %end, label %b$j
»b$n:
  br label %end
end:
  %a = phi i32 «[ %v$i, %b$i ], »[ 0, %b$n ]
  %b = phi i32 «[ $i, %b$i ], »[ %v$n, %b$n ]
  %r = add i32 %a, %b
  ret i32 %r
}"),
    // A change takes one round of the loop to reach each next phi.
    gpu("rotating_phis", "
define i32 @f(ptr %p) {
entry:
  br label %loop
loop:
«  %v$i = phi i32 [ 0, %entry ], [ %v$j, %loop ]
»  %v$n = load volatile i32, ptr %p
  %c = icmp eq i32 %v0, 7
  br i1 %c, label %end, label %loop
end:
  ret i32 %v1
}"),
    // Tests of one value, which make a switch.
    gpu("if_chain", "
define i32 @f(i32 %x, i32 %y) {
  br label %b0
«b$i:
  %c$i = icmp eq i32 %x, $i
  br i1 %c$i, label %t$i, label %b$j
t$i:
  %v$i = udiv i32 $j, %y
  br label %end
»b$n:
  br label %end
end:
  %r = phi i32 «[ %v$i, %t$i ], »[ 0, %b$n ]
  ret i32 %r
}"),
    // All cases of a switch lead to one block.
    cpu("parallel_edges", "
define i32 @f(i32 %x, i32 %y, ptr %p) {
entry:
  switch i32 %x, label %other [« i32 $j7, label %end
» ]
other:
  store i32 %x, ptr %p
  br label %end
end:
  %r = phi i32 «[ %y, %entry ], »[ 0, %other ]
  ret i32 %r
}"),
    // Empty blocks between a switch and a phi.
    cpu("empty_cases", "
define i32 @f(i32 %x, i32 %y) {
entry:
  switch i32 %x, label %end [« i32 $i, label %b$i
» ]
«b$i:
  br label %end
»end:
  %r = phi i32 «[ $h, %b$i ], »[ %y, %entry ]
  ret i32 %r
}"),
    // A straight line whose blocks are listed last to first.
    gpu("backward_layout", "
define i32 @f(i32 %v0) {
  br label %b0
b$n:
  ret i32 %v$n
«b$r:
  %v$s = udiv i32 $s, %v$r
  br label %b$s
»}"),
    // Each branch is decided once the one before it is.
    gpu("constant_ladder", "
define i32 @f(ptr %p) {
  %v0 = add i32 0, 0
  br label %b0
«b$i:
  %c$i = icmp eq i32 %v$i, $i
  br i1 %c$i, label %j$i, label %t$i
t$i:
  %l$i = load volatile i32, ptr %p
  br label %j$i
j$i:
  %v$j = phi i32 [ $j, %b$i ], [ %l$i, %t$i ]
  br label %b$j
»b$n:
  ret i32 %v$n
}"),
    // Diamonds on one condition, which jumps can be threaded through.
    gpu("repeated_condition", "
define i32 @f(i1 %c, i32 %v0, ptr %p) {
  br label %b0
«b$i:
  br i1 %c, label %t$i, label %j$i
t$i:
  %l$i = load volatile i32, ptr %p
  br label %j$i
j$i:
  %w$i = phi i32 [ $j, %b$i ], [ %l$i, %t$i ]
  %v$j = xor i32 %v$i, %w$i
  br label %b$j
»b$n:
  ret i32 %v$n
}"),
    // Bounds on one value, nested deep, around one variable.
    gpu("nested_conditions", "
define i32 @f(i32 %x, ptr %p) {
  %slot = alloca i32
  store i32 0, ptr %slot
  br label %b0
«b$i:
  store volatile i32 %x, ptr %p
  %c$i = icmp sgt i32 %x, $i
  br i1 %c$i, label %b$j, label %j$i
»b$n:
  store i32 %x, ptr %slot
  br label %j$n
«j$s:
  %l$s = load i32, ptr %slot
  store volatile i32 %l$s, ptr %p
  br label %j$r
»j0:
  ret i32 %x
}"),
    // An irreducible graph.
    gpu("state_machine", "
define i32 @f(ptr %p, i32 %x) {
  %slot = alloca i32
  store i32 1, ptr %slot
  switch i32 %x, label %b$n [« i32 $i, label %b$i
» ]
«b$i:
  %l$i = load i32, ptr %slot
  %k$i = load volatile i32, ptr %p
  %m$i = mul i32 %l$i, %k$i
  store i32 %m$i, ptr %slot
  %c$i = icmp ult i32 %m$i, $j
  br i1 %c$i, label %b$j, label %b$h
»b$n:
  %r = load i32, ptr %slot
  ret i32 %r
}"),
    // Paths that end alike.
    gpu("many_returns", "
declare void @use(i32)
define i32 @f(ptr %p) {
  br label %b0
«b$i:
  %l$i = load volatile i32, ptr %p
  %c$i = icmp ult i32 %l$i, $j
  br i1 %c$i, label %t$i, label %b$j
t$i:
  %a$i = add i32 %l$i, 3
  call void @use(i32 %a$i)
  ret i32 %a$i
»b$n:
  ret i32 0
}"),
    // Small loops in a row, to rotate and hoist from.
    gpu("sibling_loops", "
define void @f(ptr %p, i64 %count, i32 %x) {
  br label %b0
«b$i:
  br label %h$i
h$i:
  %i$i = phi i64 [ 0, %b$i ], [ %next$i, %l$i ]
  %c$i = icmp ult i64 %i$i, %count
  br i1 %c$i, label %l$i, label %b$j
l$i:
  %v$i = mul i32 %x, $j
  %q$i = getelementptr inbounds i32, ptr %p, i64 %i$i
  store i32 %v$i, ptr %q$i
  %next$i = add nuw i64 %i$i, 1
  br label %h$i
»b$n:
  ret void
}"),
    // Loops in a row that can be unrolled or deleted.
    gpu("short_loops", "
define i32 @f(i32 %v0) {
  br label %b0
«b$i:
  br label %h$i
h$i:
  %i$i = phi i32 [ 0, %b$i ], [ %next$i, %h$i ]
  %a$i = phi i32 [ %v$i, %b$i ], [ %v$j, %h$i ]
  %v$j = mul i32 %a$i, %a$i
  %next$i = add i32 %i$i, 1
  %c$i = icmp ult i32 %next$i, 3
  br i1 %c$i, label %h$i, label %b$j
»b$n:
  ret i32 %v$n
}"),
    // One loop with an exit for each of its values.
    gpu("many_exits", "
define i32 @f(ptr %p) {
  br label %b0
«b$i:
  %l$i = load volatile i32, ptr %p
  %c$i = icmp eq i32 %l$i, $i
  br i1 %c$i, label %e$i, label %b$j
e$i:
  %d$i = udiv i32 %l$h, %l$i
  store i32 %d$i, ptr %p
  ret i32 $i
»b$n:
  br label %b0
}"),
    // One loop with many back edges.
    gpu("many_latches", "
define i32 @f(ptr %p) {
entry:
  br label %head
head:
  %v0 = phi i32 «[ %v$j, %b$i ], »[ 0, %entry ]
  br label %b0
«b$i:
  %l$i = load volatile i32, ptr %p
  %v$j = add i32 %v$i, %l$i
  %c$i = icmp eq i32 %l$i, $i
  br i1 %c$i, label %head, label %b$j
»b$n:
  ret i32 %v$n
}"),
    // One loop with many conditions to unswitch on.
    gpu("invariant_branches", "
define void @f(ptr %p, i32 %x) {
  br label %b0
«b$i:
  %m$i = urem i32 %x, $j1
  %c$i = icmp eq i32 %m$i, 1
  br i1 %c$i, label %end, label %t$i
t$i:
  br label %b$j
»b$n:
  %again = load volatile i1, ptr %p
  br i1 %again, label %b0, label %end
end:
  ret void
}"),
    // One loop with many induction variables.
    gpu("many_counters", "
define void @f(ptr %p, i32 %count) {
entry:
  br label %loop
loop:
«  %i$i = phi i32 [ $i, %entry ], [ %next$i, %loop ]
»«  %next$i = add nsw i32 %i$i, $j
  %w$i = sext i32 %i$i to i64
  %q$i = getelementptr inbounds i32, ptr %p, i64 %w$i
  store i32 0, ptr %q$i
»  %c = icmp slt i32 %next0, %count
  br i1 %c, label %loop, label %end
end:
  ret void
}"),
    // Invokes of a callee to inline, with one landing pad.
    cpu("shared_landing_pad", "
declare void @throws(i32)
declare i32 @personality(...)
define void @callee(i32 %x) {
  call void @throws(i32 %x)
  call void @throws(i32 0)
  ret void
}
define i32 @f() personality ptr @personality {
  br label %b0
«b$i:
  invoke void @callee(i32 $i) to label %b$j unwind label %pad
»b$n:
  invoke void @throws(i32 0) to label %end unwind label %pad
end:
  ret i32 0
pad:
  %r = phi i32 «[ $i, %b$i ], »[ 0, %b$n ]
  %caught = landingpad { ptr, i32 } catch ptr null
  ret i32 %r
}"),
    // A table of block addresses.
    cpu("computed_goto", "
@table = constant [$m x ptr] [«ptr blockaddress(@f, %b$i), »ptr blockaddress(@f, %end)]
define void @f(ptr %p) {
  br label %next
next:
  %op = load volatile i64, ptr %p
  %slot = getelementptr ptr, ptr @table, i64 %op
  %to = load ptr, ptr %slot
  indirectbr ptr %to, [«label %b$i, »label %end]
«b$i:
  store volatile i64 $i, ptr %p
  br label %next
»end:
  ret void
}"),
    // Two paths that cross again and again, each with short-lived variables.
    gpu("two_tracks", "
define void @f(ptr %p, i1 %c) {
«  %s$i = alloca i32
»  br label %top
top:
  br i1 %c, label %a0, label %b0
«a$i:
  store i32 1, ptr %s$i
  %c$i = load volatile i1, ptr %p
  br i1 %c$i, label %j$i, label %a$j
b$i:
  store i32 2, ptr %s$i
  br label %j$i
j$i:
  %l$i = load i32, ptr %s$i
  store volatile i32 %l$i, ptr %p
  br label %b$j
»a$n:
  br label %top
b$n:
  ret void
}"),
    // Arms of several blocks that meet in one phi.
    gpu("long_arms", "
declare void @use(i32)
define i32 @f(ptr %p) {
  br label %b0
«b$i:
  %c$i = load volatile i1, ptr %p
  br i1 %c$i, label %t$i, label %b$j
t$i:
  call void @use(i32 $i)
  br label %u$i
u$i:
  %l$i = load volatile i32, ptr %p
  br label %end
»b$n:
  br label %end
end:
  %r = phi i32 «[ %l$r, %u$r ], »[ 0, %b$n ]
  ret i32 %r
}"),
    // Each edge into a block decides its wide switch.
    cpu("switch_on_phi", "
declare void @use(i32)
define void @f(ptr %p) {
  br label %b0
«b$i:
  %c$i = load volatile i1, ptr %p
  br i1 %c$i, label %fork, label %b$j
t$i:
  call void @use(i32 $i)
  br label %b$n
»b$n:
  ret void
fork:
  %x = phi i32 «[ $i, %b$i ], »[ 0, %other ]
  switch i32 %x, label %other [« i32 $i, label %t$i
» ]
other:
  br label %fork
}"),
    // A deep nest whose innermost values can be hoisted, or are used outside.
    gpu("deep_invariants", "
define void @f(ptr %p, i32 %x) {
  br label %h0
«h$i:
  br label %h$j
»h$n:
«  %v$i = xor i32 %x, $j
  %w$i = load volatile i32, ptr %p
  store volatile i32 %v$i, ptr %p
»  br label %l$n
«l$s:
  %c$s = load volatile i1, ptr %p
  br i1 %c$s, label %h$r, label %l$r
»l0:
«  store volatile i32 %w$i, ptr %p
»  ret void
}"),
    // Loops in a row that can all leave for one block.
    gpu("shared_exit", "
define i32 @f(ptr %p, i32 %count) {
  br label %b0
«b$i:
  br label %h$i
h$i:
  %i$i = phi i32 [ 0, %b$i ], [ %next$i, %l$i ]
  %c$i = load volatile i1, ptr %p
  br i1 %c$i, label %end, label %l$i
l$i:
  %next$i = add i32 %i$i, 1
  %d$i = icmp ult i32 %next$i, %count
  br i1 %d$i, label %h$i, label %b$j
»b$n:
  br label %end
end:
  %r = phi i32 «[ %i$i, %h$i ], »[ 0, %b$n ]
  ret i32 %r
}"),
    // Many calls that each can become a jump.
    cpu("tail_recursion", "
define i32 @f(i32 %x, i32 %y) {
  switch i32 %x, label %end [« i32 $i, label %b$i
» ]
«b$i:
  %v$i = udiv i32 %y, $j1
  %r$i = call i32 @f(i32 %v$i, i32 $i)
  %s$i = add i32 %r$i, %y
  ret i32 %s$i
»end:
  ret i32 0
}"),
];
