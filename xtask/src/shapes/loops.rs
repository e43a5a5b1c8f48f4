//! Shapes for the loop vectoriser, and for the passes that copy loops.

use super::{Shape, cpu};

#[rustfmt::skip]
pub(super) const SHAPES: &[Shape] = &[
    // Loops in a row that need overlap checks, each on the sum of the one before.
    cpu("vector_loops", "
define i32 @f(ptr %p, ptr %q, i64 %n, i32 %s0) {
  br label %b0
«b$i:
  br label %loop$i
loop$i:
  %i$i = phi i64 [ 0, %b$i ], [ %k$i, %loop$i ]
  %t$i = phi i32 [ 0, %b$i ], [ %s$j, %loop$i ]
  %a$i = getelementptr inbounds i32, ptr %p, i64 %i$i
  %x$i = load i32, ptr %a$i
  %y$i = xor i32 %x$i, %s$i
  %c$i = getelementptr inbounds i32, ptr %q, i64 %i$i
  store i32 %y$i, ptr %c$i
  %s$j = add i32 %t$i, %y$i
  %k$i = add nuw i64 %i$i, 1
  %more$i = icmp ult i64 %k$i, %n
  br i1 %more$i, label %loop$i, label %b$j
»b$n:
  ret i32 %s$n
}"),
    // Searches in a row that all leave for one block.
    cpu("searches", "
define i64 @f(ptr dereferenceable(4096) %p, i32 %x) {
  br label %b0
«b$i:
  %w$i = add i32 %x, $i
  br label %loop$i
loop$i:
  %i$i = phi i64 [ 0, %b$i ], [ %k$i, %latch$i ]
  %a$i = getelementptr inbounds i32, ptr %p, i64 %i$i
  %x$i = load i32, ptr %a$i
  %found$i = icmp eq i32 %x$i, %w$i
  br i1 %found$i, label %end, label %latch$i
latch$i:
  %k$i = add nuw i64 %i$i, 1
  %more$i = icmp ult i64 %k$i, 1024
  br i1 %more$i, label %loop$i, label %b$j
»b$n:
  br label %end
end:
  %r = phi i64 «[ %i$i, %loop$i ], »[ -1, %b$n ]
  ret i64 %r
}"),
    // Loops in a row that reload their array, and test a flag that could be unswitched on.
    cpu("loops_on_members", "
define void @f(ptr %vector, i32 %n, i32 %mode) {
  br label %b0
«b$i:
  %flag$i = icmp ugt i32 %mode, $i
  br label %loop$i
loop$i:
  %i$i = phi i32 [ 0, %b$i ], [ %k$i, %latch$i ]
  br i1 %flag$i, label %arm$i, label %latch$i
arm$i:
  store i8 0, ptr %vector
  br label %latch$i
latch$i:
  %p$i = load ptr, ptr %vector
  %a$i = getelementptr inbounds i8, ptr %p$i, i32 %i$i
  %x$i = load i8, ptr %a$i
  %y$i = add i8 %x$i, 1
  store i8 %y$i, ptr %a$i
  %k$i = add nsw i32 %i$i, 1
  %more$i = icmp slt i32 %k$i, %n
  br i1 %more$i, label %loop$i, label %b$j
»b$n:
  ret void
}"),
    // One loop over many arrays, each of which a trip reads where the last one wrote.
    cpu("arrays_in_a_loop", "
define void @f(i64 %n«, ptr %p$i») {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %k, %loop ]
  %k = add nuw i64 %i, 1
«  %a$i = getelementptr inbounds i32, ptr %p$i, i64 %i
  %x$i = load i32, ptr %a$i
  %b$i = getelementptr inbounds i32, ptr %p$i, i64 %k
  store i32 %x$i, ptr %b$i
»  %more = icmp ult i64 %k, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}"),
];
