; Features are compared as resolved sets: what the processor and other features imply counts, and so do
; minus signs. Tuning does not.
; RUN: opt -passes=inline -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

define void @plain() { ret void }
define void @ssse3() "target-features"="+ssse3" { ret void }
define void @fma() "target-features"="+fma" { ret void }
define void @for_nehalem() "target-cpu"="nehalem" "tune-cpu"="znver3" "target-features"="+slow-lea" { ret void }
define void @hardened() "target-features"="+retpoline" { ret void }

; CHECK-LABEL: @by_processor(
; CHECK-NEXT: call void @hardened()
; CHECK-NEXT: ret void
define void @by_processor() "target-cpu"="haswell" {
  call void @plain()
  call void @ssse3()
  call void @fma()
  call void @for_nehalem()
  call void @hardened()
  ret void
}

; CHECK-LABEL: @by_implication(
; CHECK-NEXT: call void @fma()
; CHECK-NEXT: ret void
define void @by_implication() "target-features"="+avx2" {
  call void @ssse3()
  call void @fma()
  ret void
}

; Without SSE4.1 there is no AVX, and so no FMA.
; CHECK-LABEL: @taken_away(
; CHECK-NEXT: call void @fma()
; CHECK-NEXT: ret void
define void @taken_away() "target-cpu"="haswell" "target-features"="+fma,-sse4.1" {
  call void @ssse3()
  call void @fma()
  ret void
}

; CHECK-LABEL: @less_than_the_default(
; CHECK-NEXT: call void @plain()
define void @less_than_the_default() "target-features"="-sse" {
  call void @plain()
  ret void
}

define void @future_base() "target-cpu"="future" "target-features"="+novel" { ret void }
define void @future_avx() "target-cpu"="future" "target-features"="+novel,+avx" { ret void }

; An unknown name may mean anything, so it must be on both sides.
; CHECK-LABEL: @unknown_names(
; CHECK-NEXT: call void @plain()
; CHECK-NEXT: ret void
define void @unknown_names() "target-cpu"="future" "target-features"="+avx2,+novel" {
  call void @plain()
  call void @future_base()
  call void @future_avx()
  ret void
}

; The unknown processor may have had BMI.
; CHECK-LABEL: @unknown_and_less(
; CHECK-NEXT: call void @future_base()
define void @unknown_and_less() "target-cpu"="future" "target-features"="+novel,-bmi" {
  call void @future_base()
  ret void
}
