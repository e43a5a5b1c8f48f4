; `planish upgrade` changes what is old and nothing else, in the file's own encoding.
; RUN: cp %S/inputs/old.ll %t.ll
; RUN: not planish upgrade --check %t.ll %S/inputs/upgraded.ll | FileCheck %s --check-prefix=LIST
; RUN: planish upgrade --diff %t.ll | FileCheck %s --check-prefix=DIFF
; RUN: planish upgrade --diff %t.ll > %t.diff; patch -s -o - %t.ll %t.diff | cmp - %S/inputs/upgraded.ll
; RUN: cmp %t.ll %S/inputs/old.ll
; RUN: planish upgrade %t.ll
; RUN: diff %t.ll %S/inputs/upgraded.ll
; RUN: planish upgrade --check %t.ll

; RUN: sed 's/$/\r/' %S/inputs/old.ll | planish upgrade - | cmp - <(sed 's/$/\r/' %S/inputs/upgraded.ll)
; RUN: utf16() { printf '\xff\xfe' && echo -n "$1" | sed 's/./&\x00/g'; }; \
; RUN:   utf16 '@p = global i8* null' | planish upgrade - | cmp - <(utf16 '@p = global ptr null')

; A file that cannot be read is left alone, and the next one is still done.
; RUN: echo '@p = global i8* @missing' > %t.bad && cp %S/inputs/old.ll %t.ll
; RUN: not planish upgrade %t.bad %t.ll 2>&1 | FileCheck %s --check-prefix=ERROR
; RUN: grep -qF 'i8* @missing' %t.bad && cmp %t.ll %S/inputs/upgraded.ll
; RUN: llvm-as %t.ll -o - | not planish upgrade - 2>&1 | FileCheck %s --check-prefix=BITCODE

; LIST: t.ll
; LIST-NOT: upgraded.ll

; DIFF: --- {{.*}}t.ll
; DIFF: -%node = type { %node*, i32 }
; DIFF: +%node = type { ptr, i32 }

; ERROR: t.bad:1:17: error: use of undefined value '@missing'
; BITCODE: error: this is bitcode
