; RUN: llc -relocation-model=pic %s -o %t.s && FileCheck %s < %t.s
; RUN: llc -relocation-model=pic -filetype=obj %s -o %t.o && bash %S/inputs/same-program.sh %t.s %t.o -pie -e choose
; RUN: llc -O0 -function-sections -data-sections %s -o %t.s
; RUN: llc -O0 -function-sections -data-sections -filetype=obj %s -o %t.o
; RUN: bash %S/inputs/same-program.sh %t.s %t.o -e choose
; RUN: echo '@.bss = internal global i8 1' | llc -o %t.s && as %t.s -o %t.o
; RUN: planish compile -S %s -o - | grep -c '^choose:'

; Inline assembly has encodings that an assembler would not choose. Debug info is data with relocations.
; RUN: clang-22 -g -O2 -fPIE -c -emit-llvm %S/inputs/inline-assembly.c -o %t.bc
; RUN: llc -relocation-model=pic %t.bc -o %t.s && llc -relocation-model=pic -filetype=obj %t.bc -o %t.o
; RUN: bash %S/inputs/same-program.sh %t.s %t.o -pie -e main

; RUN: echo '@"a\0Aint3" = global i8 0' | not llc -o %t.s 2>&1 | FileCheck %s --check-prefix=NAME
; NAME: assembly cannot spell the name 'a\nint3'
; RUN: echo '@table = external global i8  @entry = global ptr @table, section "table"' | not llc -o %t.s 2>&1 | FileCheck %s --check-prefix=SECTION
; SECTION: assembly cannot spell the name 'table'

; CHECK:      .file "a\"b\012.error"
; CHECK:      .globl choose
; CHECK:      choose:
; CHECK:      lea own@TLSGD(%rip), %rdi
; CHECK-NOT:  {{^.error}}
source_filename = "a\22b\0A.error"
target triple = "x86_64-unknown-linux-gnu"

module asm ".symver old, memcpy@GLIBC_2.2.5"

$shared = comdat any
$"kept group" = comdat nodeduplicate

@text = private unnamed_addr constant [14 x i8] c"say \22\5C\0A\FF1234\00\00"
@string = private unnamed_addr constant [6 x i8] c"hello\00"
@"line\0A.error" = internal global ptr getelementptr (i8, ptr @string, i64 2)
@.text = internal global i16 3
@.sizeof. = internal global ptr @.sizeof.
@"f@PLT" = private unnamed_addr constant [2 x i8] c"f\00"
@named = global ptr @"f@PLT"
@"%rax" = internal global ptr @"%rax"
@"1f" = global [40 x i8] zeroinitializer
@"größe" = protected global i8 1, comdat($"kept group")
@"a; b # (c), %rax" = global i32 1, section "odd; name"
@common = common global i64 0, align 16
@own = thread_local global i32 5
@quick = internal thread_local(initialexec) global i32 0
@maybe = extern_weak global i32
@pointers = constant [3 x ptr] [ptr @choose, ptr @maybe, ptr blockaddress(@choose, %four)]
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@inside = alias i8, getelementptr (i8, ptr @pointers, i64 3)
@picked = ifunc i32 (), ptr @resolve
@llvm.used = appending global [1 x ptr] [ptr @.text]
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @near, ptr null }]

declare void @old(ptr, ...)
declare i32 @__gxx_personality_v0(...)

define internal ptr @resolve() {
  ret ptr @shared
}

define linkonce_odr i32 @shared() comdat {
  %sum = call i32 @picked()
  %more = add i32 %sum, 1000
  ret i32 %more
}

define hidden void @near() {
  call void asm sideeffect "xchg %eax, %ecx; mov $$1, %edx; .byte 0x66, 0x90, 0x81, 0xc1, 1, 0, 0, 0", "~{ax},~{cx},~{dx}"()
  ret void
}

define void @jumps() {
  tail call void @near()
  ret void
}

define double @choose(i32 %which, double %x) personality ptr @__gxx_personality_v0 {
  switch i32 %which, label %four [i32 0, label %zero  i32 1, label %one  i32 2, label %two  i32 3, label %three  i32 5, label %done]
zero:
  invoke void (ptr, ...) @old(ptr @text, ptr @string, ptr @"1f", ptr @"line\0A.error", ptr @maybe) to label %done unwind label %pad
one:
  store i32 %which, ptr @own
  store i32 %which, ptr @quick
  br label %done
two:
  store i32 7, ptr @"a; b # (c), %rax"
  store i8 1, ptr @"größe"
  br label %done
three:
  store i16 1, ptr @.text
  store i64 1, ptr @common
  br label %done
four:
  %scaled = fmul double %x, 1.5
  ret double %scaled
done:
  ret double %x
pad:
  %exception = landingpad { ptr, i32 } catch ptr null
  ret double 0.0
}
