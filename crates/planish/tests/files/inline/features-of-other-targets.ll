; Each target inlines @weaker, which has fewer features than @caller, and keeps the call of @other.
; RUN: try() { sed "s/WEAKER/$2/; s/OTHER/$3/; s/PROCESSOR/$4/; s/OWN/$5/" %s | opt -mtriple=$1 -passes=inline -S | FileCheck %s; }; \
; RUN:   try aarch64-unknown-linux-gnu +crc,+lse +sme neoverse-n2 "" && \
; RUN:   try arm64-apple-macosx +neon,+sha3 +reserve-x20 apple-m1 "" && \
; RUN:   try thumbv7-unknown-linux-gnueabihf +vfp3 -thumb-mode cortex-a15 "" && \
; RUN:   try armv7-unknown-linux-gnueabihf +vfp2 +soft-float generic +neon && \
; RUN:   try riscv64-unknown-linux-gnu +zve32x,+f +zbb generic-rv64 +v && \
; RUN:   try powerpc64le-unknown-linux-gnu +vsx +mma pwr9 "" && \
; RUN:   try s390x-unknown-linux-gnu +vector +vector-enhancements-2 z14 "" && \
; RUN:   try wasm32-unknown-unknown +simd128 +atomics generic +relaxed-simd,+simd128 && \
; RUN:   try loongarch64-unknown-linux-gnu +lsx +lamcas la464 "" && \
; RUN:   try mips-unknown-linux-gnu +dsp +mips16 mips32r2 +dspr2 && \
; RUN:   try avr +mul +eijmpcall atmega328p "" && \
; RUN:   try amdgcn-amd-amdhsa +16-bit-insts,+dpp,+wavefrontsize64 +gfx11-insts gfx90a +xnack && \
; RUN:   try amdgcn-amd-amdhsa +wavefrontsize32 +wavefrontsize64 gfx1100 "" && \
; RUN:   try amdgcn-amd-amdhsa +wavefrontsize64 +wavefrontsize32 gfx1100 +wavefrontsize64

define void @weaker() "target-features"="WEAKER" { ret void }
define void @other() "target-features"="OTHER" { ret void }

; CHECK-LABEL: @caller(
; CHECK-NEXT: @other()
; CHECK-NEXT: ret void
define void @caller() "target-cpu"="PROCESSOR" "target-features"="OWN" {
  call addrspace("P") void @weaker()
  call addrspace("P") void @other()
  ret void
}
