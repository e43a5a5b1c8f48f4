; RUN: opt -passes=dce -S %s | FileCheck %s
; RUN: opt --passes 'module(function(dce),verify)' --S < %s | FileCheck %s
; RUN: opt -dce -verify-each -S - -o - -j2 < %s | FileCheck %s
; RUN: planish opt -p dce %s -S --threads=1 -o %t && FileCheck %s < %t
; CHECK-NOT: add
; CHECK: ret i32 %a

; RUN: opt -S -mtriple=nvptx64 %s | FileCheck %s --check-prefix=TARGET
; TARGET: target datalayout = "e-p6:32:32-i64:64
; TARGET: target triple = "nvptx64"

; RUN: opt -dce -disable-output %s > %t && test ! -s %t
; RUN: opt -dce -S %s -o /dev/null

; RUN: not opt -passes=dcee -S %s 2>&1 | FileCheck %s --check-prefix=PASS
; PASS: error: unknown pass 'dcee'; did you mean 'dce'?
; RUN: not opt -passes='dce<fast>' -S %s 2>&1 | FileCheck %s --check-prefix=OPTION
; OPTION: error: the pass 'dce' has no option 'fast'
; RUN: not opt -passes='function(dce' -S %s 2>&1 | FileCheck %s --check-prefix=OPEN
; OPEN: error: the list of passes lacks a ')'
; RUN: not opt -disable-outptu %s 2>&1 | FileCheck %s --check-prefix=FLAG
; FLAG: error:
; FLAG: disable-output

define i32 @f(i32 %a) {
  %unused = add i32 %a, 1
  ret i32 %a
}
