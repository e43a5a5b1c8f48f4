//! Shapes of calls, globals and metadata.

use super::{Shape, cpu, gpu};

#[rustfmt::skip]
pub(super) const SHAPES: &[Shape] = &[
    // One block of calls to inline.
    gpu("many_call_sites", "
define internal i32 @callee(i32 %x, ptr %p) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %c = icmp ult i32 %x, 9
  br i1 %c, label %then, label %end
then:
  store i32 %x, ptr %p
  br label %end
end:
  %l = load volatile i32, ptr %slot
  ret i32 %l
}
define i32 @f(i32 %v0, ptr %p) {
«  %v$j = call i32 @callee(i32 %v$i, ptr %p)
»  ret i32 %v$n
}"),
    // Each function is the only caller of the next, and passes a pointer down.
    gpu("called_once", "
define spir_kernel void @f(ptr addrspace(1) %p) {
  call void @f0(ptr addrspace(1) %p)
  ret void
}
«define internal void @f$i(ptr addrspace(1) %p) {
  %q = getelementptr i8, ptr addrspace(1) %p, i64 4
  store volatile i32 $i, ptr addrspace(1) %q
  call void @f$j(ptr addrspace(1) %p)
  ret void
}
»declare void @f$n(ptr addrspace(1))"),
    // The same, but every call must be inlined.
    cpu("mandatory_chain", "
define void @f(ptr %p) {
  call void @f0(ptr %p)
  ret void
}
«define internal void @f$i(ptr %p) alwaysinline {
  store volatile i32 $i, ptr %p
  call void @f$j(ptr %p)
  ret void
}
»declare void @f$n(ptr)"),
    // One large function in a cycle with each of many small ones.
    cpu("dispatcher", "
define void @dispatch(i32 %kind) {
  switch i32 %kind, label %done [
«    i32 $i, label %case$i
»  ]
«case$i:
  call void @handle$i(i32 %kind)
  br label %done
»done:
  ret void
}
«define internal void @handle$i(i32 %kind) {
  %next = mul i32 %kind, $j
  call void @dispatch(i32 %next)
  ret void
}
»"),
    // Each function calls the one before twice.
    gpu("doubling_calls", "
declare i32 @f0(i32)
«define i32 @f$j(i32 %x) {
  %a = call i32 @f$i(i32 %x)
  %b = call i32 @f$i(i32 %a)
  ret i32 %b
}
»"),
    // One large cycle of calls.
    cpu("call_ring", "
«define internal i32 @f$i(ptr %p, i32 %x) {
  %c = icmp eq i32 %x, $i
  br i1 %c, label %end, label %more
more:
  %r = call i32 @f$j(ptr %p, i32 %x)
  %s = call i32 @f$h(ptr %p, i32 %r)
  ret i32 %s
end:
  ret i32 0
}
»define i32 @f$n(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = call i32 @f0(ptr %p, i32 %x)
  ret i32 %r
}"),
    // One function that calls many, which return constants.
    gpu("many_callees", "
«define internal i32 @f$i() noinline {
  ret i32 $i
}
»define i32 @f(i32 %v0) {
«  %r$i = call i32 @f$i()
  %v$j = udiv i32 %r$i, %v$i
»  ret i32 %v$n
}"),
    // Kernels that share a chain of callees and a variable.
    gpu("many_kernels", r#"
@total = addrspace(1) global i32 0
define void @f0() noinline {
  store volatile i32 0, ptr addrspace(1) @total
  ret void
}
«define void @f$j() noinline "tag"="$i" {
  call void @f$i()
  ret void
}
define spir_kernel void @k$i() {
  call void @f$j()
  ret void
}
»"#),
    // Each variable points to the next.
    gpu("linked_globals", "
«@g$i = internal addrspace(1) global { i32, ptr addrspace(1) } { i32 $i, ptr addrspace(1) @g$j }
»@g$n = internal addrspace(1) global i32 0
define ptr addrspace(1) @f() {
  ret ptr addrspace(1) @g0
}"),
    // Each alias names the next.
    cpu("alias_chain", "
«@g$i = alias i32, ptr @g$j
»@g$n = global i32 0
define void @f() {
«  store volatile i32 0, ptr @g$i
»  ret void
}"),
    // Many functions that use one large constant.
    cpu("shared_table", "
«define ptr @f$i(i64 %i) {
  %slot = getelementptr ptr, ptr @table, i64 %i
  %to = load ptr, ptr %slot
  ret ptr %to
}
»@table = internal constant [$m x ptr] [«ptr @f$i, »ptr null]"),
    // Accesses that name one long list of scopes, and a large tree of types.
    gpu("alias_scopes", r#"
define void @f(ptr %p, ptr %q) {
«  %l$i = load i32, ptr %p, !alias.scope !{!$j1}, !tbaa !$j2
  store i32 %l$i, ptr %q, !noalias !0, !tbaa !12
»  ret void
}
!0 = !{«!$j1, »!4}
!4 = distinct !{!4, !5}
!5 = distinct !{!5}
!03 = !{!"root"}
«!$j1 = distinct !{!$j1, !5}
!$j2 = !{!$j3, !$j3, i64 0}
!$j3 = !{!"t$i", !$h3, i64 0}
»"#),
    // Debug records on a chain of values that all die.
    gpu("dead_described_values", r#"
define void @f(i32 %v0) !dbg !3 {
«  %v$j = add i32 %v$i, %v0
    #dbg_value(i32 %v$j, !4, !DIExpression(), !5)
»  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "v", scope: !3)
!5 = !DILocation(line: 1, scope: !3)"#),
    // Lexical blocks and inlined calls, nested deep.
    gpu("deep_scopes", r#"
define void @f(ptr %p) !dbg !3 {
«  store volatile i32 $i, ptr %p, !dbg !$j4
»  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 1, scope: !3)
«!$j3 = distinct !DILexicalBlock(scope: !$i3, file: !1, line: $j)
!$j4 = distinct !DILocation(line: $j, scope: !$j3, inlinedAt: !$i4)
»"#),
    // Many variables in one slot that is often stored to.
    gpu("shared_slot", r#"
define i32 @f(i32 %x) !dbg !3 {
  %slot = alloca i32
«    #dbg_declare(ptr %slot, !$j6, !DIExpression(), !5)
»«  store i32 $i, ptr %slot
»  %v = load i32, ptr %slot
  ret i32 %v
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocation(line: 1, scope: !3)
«!$j6 = !DILocalVariable(name: "v$i", scope: !3)
»"#),
];
