; RUN: opt -mcpu=haswell -mattr=-fma,bmi -mattr=+aes -S %s | FileCheck %s
; RUN: not opt -mcpu=cortex-a53 -S %s 2>&1 | FileCheck %s --check-prefix=PROCESSOR
; RUN: not opt -mattr=+neon -S %s 2>&1 | FileCheck %s --check-prefix=FEATURE

; PROCESSOR: 'cortex-a53' is not a processor of x86_64-unknown-linux-gnu
; FEATURE: 'neon' is not a feature of x86_64-unknown-linux-gnu

target triple = "x86_64-unknown-linux-gnu"

; CHECK: #0 = { "target-cpu"="haswell" "target-features"="-fma,+bmi,+aes" }
define void @plain() {
  ret void
}

; CHECK: #1 = { "target-cpu"="znver2" "target-features"="+sha,-fma,+bmi,+aes" }
define void @has_its_own() "target-cpu"="znver2" "target-features"="+sha" {
  ret void
}
