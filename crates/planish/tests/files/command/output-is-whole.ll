; A failure leaves the output as it was, even if it is the input.
; RUN: cp %s in.ll && not opt -passes=unknown -S in.ll -o in.ll && cmp %s in.ll
; RUN: echo 'define void @g() {' > bad.ll && not opt -S bad.ll -o in.ll && cmp %s in.ll

; Links and permissions survive, and no temporary file stays.
; RUN: chmod 640 in.ll && ln -s in.ll link.ll && opt -S -passes=dce link.ll -o link.ll
; RUN: test -L link.ll && ls -lA | FileCheck %s --implicit-check-not=.planish
; CHECK: -rw-r----- {{.*}} in.ll
; RUN: not grep add in.ll

; RUN: not opt -S %s -o missing/out.ll 2>&1 | FileCheck %s --check-prefix=FOLDER
; FOLDER: missing/out.ll: error:
; RUN: not opt -S absent.ll 2>&1 | FileCheck %s --check-prefix=ABSENT
; ABSENT: absent.ll: error:

define i32 @f(i32 %a) {
  %unused = add i32 %a, 1
  ret i32 %a
}

; A link to a file that is not there yet stays a link.
; RUN: ln -s new.ll dangling.ll && opt -S %s -o dangling.ll && test -L dangling.ll && test -s new.ll
; A write that fails half way leaves the old file, and nothing else.
; RUN: mkdir full && echo old > full/out.ll && (trap '' XFSZ; ulimit -f 0; not opt -S %s -o full/out.ll 2>&1) | FileCheck %s --check-prefix=FULL
; FULL: full/out.ll: error:
; RUN: test "$(ls -A full)" = out.ll && grep old full/out.ll
; A closed pipe ends quietly.
; RUN: (sleep 0.1; opt -S %s 2> errors) | true && test ! -s errors
; A link that leads nowhere but to itself is an error.
; RUN: ln -s cycle cycle && not opt -S %s -o cycle && test -L cycle
; The owner survives. Only root can give the old file away.
; RUN: echo old > owned.ll; chown 1234:1234 owned.ll; before=$(ls -n owned.ll | awk '{ print $3, $4 }') && \
; RUN:   opt -S %s -o owned.ll && test "$(ls -n owned.ll | awk '{ print $3, $4 }')" = "$before"
; The name that llc chooses is never that of its input.
; RUN: echo 'target triple = "spirv64"' | llvm-as -o kernel.o && llc -filetype=obj kernel.o
; RUN: llvm-dis kernel.o -o - && test -s kernel.o.o
