//! Shapes of arithmetic, vectors and aggregates.

use super::{Shape, cpu, gpu};

#[rustfmt::skip]
pub(super) const SHAPES: &[Shape] = &[
    // A switch written as selects.
    gpu("select_chain", "
define i32 @f(i32 %x, i32 %v0) {
«  %c$i = icmp eq i32 %x, $i
  %v$j = select i1 %c$i, i32 $h, i32 %v$i
»  ret i32 %v$n
}"),
    // One condition of many tests of one value.
    gpu("condition_chain", "
define i32 @f(i32 %x, i1 %v0) {
«  %c$i = icmp eq i32 %x, $j3
  %v$j = or i1 %v$i, %c$i
»  br i1 %v$n, label %yes, label %no
yes:
  ret i32 %x
no:
  ret i32 0
}"),
    // One sum, with constants between its terms.
    gpu("long_sum", "
define i32 @f(i32 %v0, ptr %p) {
«  %l$i = load volatile i32, ptr %p
  %w$i = add i32 %v$i, $j
  %v$j = add i32 %w$i, %l$i
»  ret i32 %v$n
}"),
    // Negations and extensions that can each move along a chain.
    gpu("negated_chain", "
define i32 @f(i32 %v0, ptr %p) {
«  %l$i = load volatile i8, ptr %p
  %z$i = zext i8 %l$i to i32
  %n$i = xor i32 %v$i, -1
  %a$i = and i32 %n$i, %z$i
  %v$j = sub i32 0, %a$i
»  %r = and i32 %v$n, 15
  ret i32 %r
}"),
    // A long computation that only the last of many blocks needs.
    gpu("sinking_chain", "
define i32 @f(i32 %v0, ptr %p) {
«  %w$i = mul i32 %v$i, %v$i
  %v$j = xor i32 %w$i, $j
»  br label %b0
«b$i:
  %c$i = load volatile i1, ptr %p
  br i1 %c$i, label %b$j, label %end
»b$n:
  ret i32 %v$n
end:
  ret i32 0
}"),
    // Assumptions about one value, between its uses.
    gpu("many_assumptions", "
define void @f(i32 %x, ptr %p) {
«  %c$i = icmp ne i32 %x, $j1
  call void @llvm.assume(i1 %c$i)
  %d$i = icmp ult i32 %x, $j5
  store volatile i1 %d$i, ptr %p
»  ret void
}"),
    // Numbers that each lie below the one before, and below one limit, which is asked about again.
    gpu("related_values", "
define void @f(ptr %p, i64 %v0, i64 %limit) {
  br label %b0
«b$i:
  %l$i = load volatile i64, ptr %p
  %v$j = call i64 @llvm.umin.i64(i64 %l$i, i64 %v$i)
  %s$i = add i64 %v$j, %v$h
  %q$i = icmp ult i64 %v$j, %limit
  store volatile i1 %q$i, ptr %p
  %c$i = icmp ult i64 %s$i, %limit
  br i1 %c$i, label %b$j, label %end
»b$n:
  br label %end
end:
  ret void
}"),
    // A struct with many fields, built and read one field at a time.
    cpu("wide_struct", "
%wide = type { «i32, »i8 }
define i32 @f(%wide %s0, i32 %v0) {
«  %x$i = xor i32 %v0, $j
  %s$j = insertvalue %wide %s$i, i32 %x$i, $i
»«  %e$i = extractvalue %wide %s$n, $i
  %v$j = udiv i32 %v$i, %e$i
»  ret i32 %v$n
}"),
    // A vector with many lanes, built and read one lane at a time.
    cpu("wide_vector", "
define i32 @f(i32 %v0, ptr %p) {
  %s0 = freeze <$n x i32> poison
«  %x$i = xor i32 %v0, $j
  %s$j = insertelement <$n x i32> %s$i, i32 %x$i, i32 $i
»«  %e$i = extractelement <$n x i32> %s$n, i32 $i
  %v$j = udiv i32 %v$i, %e$i
»  store <$n x i32> %s$n, ptr %p
  ret i32 %v$n
}"),
    // A wide constant that changes one member at a time.
    cpu("growing_constant", "
define void @f(ptr %p) {
  %a0 = insertvalue [$n x i32] zeroinitializer, i32 1, 0
  %s0 = insertelement <$n x i32> zeroinitializer, i32 1, i32 0
«  %a$j = insertvalue [$n x i32] %a$i, i32 $j, $i
  %s$j = insertelement <$n x i32> %s$i, i32 $j, i32 $i
»  store volatile [$n x i32] %a$n, ptr %p
  store volatile <$n x i32> %s$n, ptr %p
  ret void
}"),
    // Lanes that are moved and changed again and again.
    gpu("shuffle_chain", "
define <4 x float> @f(<4 x float> %v0, float %x) {
«  %s$i = shufflevector <4 x float> %v$i, <4 x float> %v$h, <4 x i32> <i32 1, i32 2, i32 3, i32 4>
  %v$j = insertelement <4 x float> %s$i, float %x, i32 1
»  ret <4 x float> %v$n
}"),
    // Integers and vectors that SPIR-V has no types for.
    gpu("odd_widths", "
define void @f(ptr %p) {
  %v0 = load i96, ptr %p
  %w0 = load <5 x i16>, ptr %p
«  %v$j = mul i96 %v$i, %v$h
  %w$j = mul <5 x i16> %w$i, %w$h
»  store i96 %v$n, ptr %p
  store <5 x i16> %w$n, ptr %p
  ret void
}"),
    // One call with many arguments.
    cpu("many_parameters", "
declare void @use(...)
define internal i32 @callee(«ptr %p$i, »i32 %v0) {
«  %l$i = load i32, ptr %p$i
  %v$j = add i32 %v$i, %l$i
»  call void (...) @use(«ptr %p$i, »i32 0)
  ret i32 %v$n
}
define i32 @f(ptr %p) {
  %r = call i32 @callee(«ptr nonnull %p, »i32 1)
  ret i32 %r
}"),
    // Addresses that share one base, one index and one stride.
    gpu("strided_addresses", "
define void @f(ptr addrspace(1) %global, i32 %x, i32 %stride) {
  %p = addrspacecast ptr addrspace(1) %global to ptr addrspace(4)
«  %m$i = mul nsw i32 %stride, $j
  %a$i = add nsw i32 %x, $j
  %i$i = add nsw i32 %a$i, %m$i
  %q$i = getelementptr inbounds i32, ptr addrspace(4) %p, i32 %i$i
  store i32 %x, ptr addrspace(4) %q$i
»  ret void
}"),
];
