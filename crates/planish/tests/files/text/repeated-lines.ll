; A line that repeats another means what it says, however much the two look alike.
; RUN: opt -S %s | FileCheck %s
; RUN: sed 's/^;1//' %s | not opt -S 2>&1 | FileCheck %s --check-prefix=TYPE
; RUN: sed 's/^;2//' %s | not opt -S 2>&1 | FileCheck %s --check-prefix=LOCATION
; RUN: sed 's/^;3//' %s | not opt -S 2>&1 | FileCheck %s --check-prefix=VARIADIC

%one = type { i8 }
%two = type { i16 }

declare void @g(ptr)
declare void @variadic(ptr, ...)

; CHECK-LABEL: @types_named_like_values(
; CHECK-NEXT: %a = load %one, ptr %one
; CHECK-NEXT: %b = load %two, ptr %one
; CHECK-NEXT: %c = load %two, ptr %two
define void @types_named_like_values(ptr %one, ptr %two) {
  %a = load %one, ptr %"one"
  %b = load %two, ptr %"one"
  %c = load %two, ptr %two
  ret void
}

; CHECK-LABEL: @continued_on_the_next_line(
; CHECK-NEXT: %a = load i32, ptr %p, align 4
; CHECK-NEXT: %b = load i32, ptr %q, align 4
; CHECK-NEXT: %c = load i32, ptr %p, align 16
; CHECK-NEXT: call void @g(ptr %p){{$}}
; CHECK-NEXT: call void @g(ptr %q){{$}}
; CHECK-NEXT: call void @g(ptr %p) #0
define void @continued_on_the_next_line(ptr %p, ptr %q, i8 %byte) {
  %a = load i32, ptr %p
  %b = load i32, ptr %q
; TYPE: <stdin>:[[@LINE+1]]:22: error: '%byte' has type 'i8', but 'ptr' is expected
;1  %d = load i32, ptr %byte
  %c = load i32, ptr %p
  , align 16
  call void @g(ptr %p)
  call void @g(ptr %q)
  call void @g(ptr %p)
  nounwind
  ret void
}

; CHECK-LABEL: @located(
; CHECK-NEXT: call void @g(ptr %p), !dbg [[FIRST:![0-9]+]]
; CHECK-NEXT: call void @g(ptr %q), !dbg [[SECOND:![0-9]+]]
; CHECK-NEXT: asm "!dbg !4"
; CHECK-NEXT: asm "!dbg !5"
define void @located(ptr %p, ptr %q) !dbg !3 {
  call void @g(ptr %p), !dbg !4
  call void @g(ptr %q), !dbg !5
; LOCATION: <stdin>:[[@LINE+1]]:30: error: use of undefined metadata '!99'
;2  call void @g(ptr %q), !dbg !99
  call void asm "!dbg !4", ""()
  call void asm "!dbg !5", ""()
  ret void
}

define void @passes_on(ptr %p, ...) {
  musttail call void (ptr, ...) @variadic(ptr %p, ...)
  ret void
}

; VARIADIC: <stdin>:[[@LINE+2]]:51: error: expected a type
;3define void @has_none(ptr %p) {
;3  musttail call void (ptr, ...) @variadic(ptr %p, ...)
;3  ret void
;3}

; CHECK: [[FIRST]] = !DILocation(line: 1,
; CHECK: [[SECOND]] = !DILocation(line: 2,
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = distinct !DISubprogram(name: "located", unit: !1, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 1, scope: !3)
!5 = !DILocation(line: 2, scope: !3)
