; Diffs are in colour only where that is wanted.
; RUN: opt -dce -print-changed=diff -disable-output %s 2>&1 | cat -v | FileCheck %s --check-prefix=PLAIN
; RUN: env -u NO_COLOR CLICOLOR_FORCE=1 opt -dce -print-changed=diff -disable-output %s 2>&1 | cat -v | FileCheck %s --check-prefix=RED
; RUN: NO_COLOR=1 CLICOLOR_FORCE=1 opt -dce -print-changed=diff -disable-output %s 2>&1 | cat -v | FileCheck %s --check-prefix=PLAIN
; RUN: NO_COLOR=1 opt -dce -print-changed=cdiff -disable-output %s 2>&1 | cat -v | FileCheck %s --check-prefix=RED
; PLAIN: {{^}}- %unused = add i32 %a, 1{{$}}
; RED: [31m- %unused = add i32 %a, 1

define void @f(i32 %a) {
  %unused = add i32 %a, 1
  ret void
}
