; The other names of the output see the new contents, whether those are longer or shorter.
; RUN: opt -S %s -o expected.ll
; RUN: echo old > first.ll && ln first.ll second.ll && opt -S %s -o first.ll && cmp second.ll expected.ll
; RUN: seq 1000 > first.ll && opt -S %s -o first.ll && cmp second.ll expected.ll
; RUN: opt -S first.ll -o second.ll && test first.ll -ef second.ll && grep @g first.ll

; Root may write anywhere, so it takes another user's place for the rest.
; RUN: chmod 777 . && cp "$(command -v opt)" opt && cp %s in.ll
; RUN: echo 'if [ $(id -u) = 0 ]; then setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; else "$@"; fi' > user

; A read-only file is refused.
; RUN: echo old > locked.ll && chmod 444 locked.ll && not sh user ./opt -S in.ll -o locked.ll && grep old locked.ll

; A file that may be written is, even if its folder may not be.
; RUN: mkdir closed && echo old > closed/out.ll && chmod 666 closed/out.ll && chmod 555 closed
; RUN: sh user ./opt -S in.ll -o closed/out.ll; chmod 755 closed && grep @g closed/out.ll
; RUN: ls -RA | not grep planish

@g = global i8 0
