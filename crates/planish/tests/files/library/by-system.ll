; A name means the library's function only where the library has it, and no call is made of one that it lacks.
; RUN: try() { opt -mtriple=$1 -passes=instcombine -S < %s | FileCheck %s --check-prefixes=$2; }; \
; RUN:   try x86_64-unknown-linux-gnu FFS,SINF,LDEXPF && try arm64-apple-macosx FFS,SINF,LDEXPF && \
; RUN:   try x86_64-pc-windows-msvc NO-FFS,SINF,NO-LDEXPF && try i686-pc-windows-msvc NO-FFS,NO-SINF,NO-LDEXPF && \
; RUN:   try nvptx64-nvidia-cuda NO-FFS,NO-SINF,LDEXPF

declare i32 @ffs(i32)
declare double @sin(double)

; FFS: ret i32 5
; NO-FFS: call i32 @ffs(
define i32 @first_bit() {
  %position = call i32 @ffs(i32 48)
  ret i32 %position
}

; SINF: call fast float @sinf(
; NO-SINF: call fast double @sin(
define float @sine(float %x) {
  %wide = fpext float %x to double
  %sine = call fast double @sin(double %wide)
  %narrow = fptrunc double %sine to float
  ret float %narrow
}

; LDEXPF: call float @llvm.ldexp.f32.i32(
; NO-LDEXPF: call float @llvm.exp2.f32(
define float @scale(i16 %n) {
  %real = uitofp i16 %n to float
  %power = call float @llvm.exp2.f32(float %real)
  ret float %power
}
