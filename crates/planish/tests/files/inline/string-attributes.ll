; An unknown attribute keeps functions apart. Known ones are compared, ignored, or merged into the caller.
; RUN: opt -passes=inline -S %s | FileCheck %s

define void @bare() { ret void }
define void @unknown() "rounding-unit"="second" { ret void }
define void @any_denormals() "denormal-fp-math"="dynamic" "frame-pointer"="all" { ret void }
define void @flushes_floats() "denormal-fp-math-f32"="preserve-sign,preserve-sign" { ret void }
define void @own_memset() "no-builtin-memset" { ret void }

; CHECK-LABEL: @compares(
; CHECK-NEXT: call void @unknown()
; CHECK-NEXT: call void @flushes_floats()
; CHECK-NEXT: call void @own_memset()
; CHECK-NEXT: ret void
define void @compares() "denormal-fp-math"="ieee,ieee" "use-soft-float"="false" {
  call void @bare()
  call void @unknown()
  call void @any_denormals()
  call void @flushes_floats()
  call void @own_memset()
  ret void
}

; CHECK-LABEL: @has_unknown(
; CHECK-NEXT: call void @bare()
; CHECK-NEXT: ret void
define void @has_unknown() "rounding-unit"="second" {
  call void @bare()
  call void @unknown()
  ret void
}

define void @demanding() alwaysinline noredzone sspstrong "min-legal-vector-width"="512" "no-builtin-sin"
    "no-jump-tables"="true" "probe-stack"="inline-asm" "stack-probe-size"="900" "stack-protector-buffer-size"="4" {
  ret void
}

; CHECK: define void @inherits() [[MERGED:#[0-9]+]]
; CHECK: attributes [[MERGED]] = { noredzone sspstrong "min-legal-vector-width"="512" "no-builtin-sin" "no-jump-tables"="true" "probe-stack"="inline-asm" "stack-probe-size"="900" "stack-protector-buffer-size"="4" }
define void @inherits() ssp "min-legal-vector-width"="64" "no-jump-tables"="false" "no-nans-fp-math"="true"
    "stack-probe-size"="8000" "stack-protector-buffer-size"="8" {
  call void @demanding()
  ret void
}
