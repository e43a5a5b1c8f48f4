; RUN: opt -passes=dce,instsimplify -print-changed=diff -disable-output %s 2>&1 | FileCheck %s --check-prefix=DIFF
; DIFF: IR Dump After dce on f
; DIFF: - %unused = mul i32 %a, 3
; DIFF-NOT: on untouched
; DIFF: IR Dump After instsimplify on f
; DIFF: + ret i32 %a
; DIFF-NOT: on untouched

; RUN: opt -dce -instsimplify -print-before=instsimplify -print-after=instsimplify -filter-print-funcs=f \
; RUN:   -disable-output %s 2>&1 | FileCheck %s --check-prefix=AROUND --implicit-check-not=untouched
; AROUND: IR Dump Before instsimplify on f
; AROUND-NEXT: define i32 @f(
; AROUND-NEXT: %same = add
; AROUND: IR Dump After instsimplify on f
; AROUND-NEXT: define i32 @f(
; AROUND-NEXT: ret i32 %a

; RUN: opt -passes=globaldce -print-changed=diff -disable-output %s 2>&1 | FileCheck %s --check-prefix=MODULE
; MODULE: IR Dump After globaldce on [module]
; MODULE: -@spare = internal global

; RUN: opt -passes=dce,instsimplify -opt-bisect-limit=1 -S %s 2>&1 | FileCheck %s --check-prefix=BISECT
; BISECT: BISECT: running pass (1) dce on f
; BISECT: BISECT: NOT running pass (2) instsimplify on f
; BISECT-NOT: %unused
; BISECT: %same = add

; RUN: opt -passes=dce -stats -time-passes -disable-output %s 2>&1 | FileCheck %s --check-prefix=TOTALS
; TOTALS: 100.0% 2 dce
; TOTALS: 1 dce - instructions removed

; RUN: opt -passes='module(cgscc(inline,function(dce)),gpu(dce))' --print-pipeline-passes | FileCheck %s --check-prefix=PIPELINE
; PIPELINE: cgscc(inline,dce),gpu(dce)
; RUN: opt --print-passes | FileCheck %s --check-prefix=LIST
; LIST: dce Deletes unused

; RUN: printf -- '-passes=dce\r\n-S "in put.ll"' > flags && cp %s 'in put.ll' && opt @flags > out.ll && not grep unused out.ll

@spare = internal global i32 0

define i32 @f(i32 %a) {
  %unused = mul i32 %a, 3
  %same = add i32 %a, 0
  ret i32 %same
}

define void @untouched() {
  ret void
}
