; RUN: opt -passes=inline -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

declare void @take_wide(<8 x float>)
declare void @take_narrow(<4 x float>)

define void @wide(ptr %p) "target-features"="+sse2" {
  %v = load <8 x float>, ptr %p
  call void @take_wide(<8 x float> %v)
  ret void
}

define void @narrow(ptr %p) "target-features"="+sse2" {
  %v = load <4 x float>, ptr %p
  call void @take_narrow(<4 x float> %v)
  ret void
}

; CHECK-LABEL: @more_features(
; CHECK: call void @wide(
; CHECK: call void @take_narrow(
define void @more_features(ptr %p) "target-features"="+sse2,+avx" {
  call void @wide(ptr %p)
  call void @narrow(ptr %p)
  ret void
}

; CHECK-LABEL: @same_features(
; CHECK: call void @take_wide(
define void @same_features(ptr %p) "target-features"="+sse2" {
  call void @wide(ptr %p)
  ret void
}
