; The intrinsics of x86 give what they give with LLVM's back end, without VEX and with it.
; This needs a processor with AVX2.
; The assembly of the second build is checked as well, since it has the most kinds of instruction.
; RUN: clang-22 -O1 -fPIE -march=westmere -maes -msha -c -emit-llvm %S/inputs/intrinsics.c -o %t.bc
; RUN: clang-22 %t.bc -o %t && %t > %t.expected
; RUN: llc -O2 -relocation-model=pic -filetype=obj %t.bc -o %t.o
; RUN: clang-22 %t.o -o %t && %t | diff %t.expected -

; RUN: clang-22 -O1 -fPIE -march=haswell -maes -msha -c -emit-llvm %S/inputs/intrinsics.c -o %t.bc
; RUN: clang-22 %t.bc -o %t && %t > %t.expected
; RUN: llc -O2 -relocation-model=pic -filetype=obj %t.bc -o %t.o
; RUN: clang-22 %t.o -o %t && %t | diff %t.expected -
; RUN: llc -O2 -relocation-model=pic %t.bc -o %t.s && bash %S/inputs/same-program.sh %t.s %t.o -e main

; Clang writes those below as plain IR, but other front ends call them.
; RUN: llc -relocation-model=pic -filetype=obj %s -o %t.o
; RUN: clang-22 %t.o -o %t && %t | FileCheck %s

; Without the feature, or with other types, an intrinsic is refused.
; RUN: sed s/haswell/nehalem/ %s | not llc -filetype=obj -o %t.o 2>&1 | FileCheck %s --check-prefix=LACKS
; RUN: echo 'declare i32 @llvm.x86.sse.movmsk.ps({}) define i32 @f() { %a = call i32 @llvm.x86.sse.movmsk.ps({} poison) ret i32 %a }' \
; RUN:   | not llc -o %t.o 2>&1 | FileCheck %s --check-prefix=TYPES
; LACKS: the target has no equivalent of this intrinsic
; TYPES: the intrinsic has other arguments

@format = private constant [40 x i8] c"%x %x %x %x %x %x %.1f %.1f %.1f %.1f\0A\00\00"
declare i32 @printf(ptr, ...)

; CHECK: 3 1 f8 c ffff0000 ff 2.0 7.0 3.0 9.0
define i32 @main() "target-cpu"="haswell" {
  call void @llvm.x86.sse.sfence()
  call void @llvm.x86.sse2.lfence()
  call void @llvm.x86.sse2.mfence()
  call void @llvm.x86.sse2.pause()
  %less = call <4 x float> @llvm.x86.sse.cmp.ps(<4 x float> <float 1.0, float 2.0, float 3.0, float 4.0>, <4 x float> splat (float 3.0), i8 1)
  %a = call i32 @llvm.x86.sse.movmsk.ps(<4 x float> %less)
  %equal = call <2 x double> @llvm.x86.sse2.cmp.pd(<2 x double> <double 1.0, double 2.0>, <2 x double> splat (double 1.0), i8 0)
  %b = call i32 @llvm.x86.sse2.movmsk.pd(<2 x double> %equal)
  %greater = call <8 x float> @llvm.x86.avx.cmp.ps.256(<8 x float> <float 1.0, float 2.0, float 3.0, float 4.0, float 5.0, float 6.0, float 7.0, float 8.0>, <8 x float> splat (float 3.0), i8 30)
  %c = call i32 @llvm.x86.avx.movmsk.ps.256(<8 x float> %greater)
  %at_least = call <4 x double> @llvm.x86.avx.cmp.pd.256(<4 x double> <double 1.0, double 2.0, double 3.0, double 4.0>, <4 x double> splat (double 3.0), i8 13)
  %d = call i32 @llvm.x86.avx.movmsk.pd.256(<4 x double> %at_least)
  %wide_bytes = bitcast <4 x double> %at_least to <32 x i8>
  %e = call i32 @llvm.x86.avx2.pmovmskb(<32 x i8> %wide_bytes)
  %bytes = bitcast <4 x float> %less to <16 x i8>
  %f = call i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8> %bytes)
  %down = call <4 x float> @llvm.x86.sse41.round.ss(<4 x float> splat (float 7.0), <4 x float> splat (float 2.5), i32 9)
  %singles = fpext <4 x float> %down to <4 x double>
  %g = extractelement <4 x double> %singles, i32 0
  %h = extractelement <4 x double> %singles, i32 3
  %up = call <2 x double> @llvm.x86.sse41.round.sd(<2 x double> splat (double 9.0), <2 x double> splat (double 2.5), i32 10)
  %i = extractelement <2 x double> %up, i32 0
  %j = extractelement <2 x double> %up, i32 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, double %g, double %h, double %i, double %j)
  ret i32 0
}
