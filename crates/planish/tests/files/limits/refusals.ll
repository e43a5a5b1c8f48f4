; At each limit the input is taken, and one step past it is refused.
; RUN: nest() { printf "$1"; printf "$3%.0s" $(seq $2); printf "$4"; printf "$5%.0s" $(seq $2); } && \
; RUN: try() { nest "$1" 990 "${@:2}" | opt -O2 | opt -S --llvm-version=14 > /dev/null && nest "$1" 100000 "${@:2}" | not opt -S; } && { \
; RUN:   try '@g = external global ' '[1 x ' i8 ']' && \
; RUN:   try '@g = global i64 ' 'sub (i64 1, i64 ' 'ptrtoint (ptr @g to i64)' ')' && \
; RUN:   try '!named = !{!0} !0 = ' '!{' null '}'; } 2>&1 | FileCheck %s --check-prefix=DEEP
; DEEP-COUNT-3: error: this nests more than 1000 deep

; RUN: echo '@g = global i8388608 1' | opt -S && echo '@g = global i8388609 1' | not opt -S 2>&1 | FileCheck %s --check-prefix=WIDE
; WIDE: error: an integer type has 1 to 8388608 bits

; RUN: digits() { printf '@g = global i200000 '; printf '7%.0s' $(seq $1); } && digits 39456 | opt -S > /dev/null && \
; RUN:   digits 39457 | not opt -S 2>&1 | FileCheck %s --check-prefix=LONG
; LONG: error: an integer constant has at most 131072 bits

; RUN: echo '@g = addrspace(1) global <4096 x i16384> splat (i16384 -1)' | not llc -mtriple=spirv64 2>&1 | FileCheck %s --check-prefix=SPIRV
; SPIRV: its initialiser has no form in SPIR-V
