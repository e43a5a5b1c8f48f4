; A float is written in decimal exactly where LLVM writes it so.
; RUN: opt -S %s | FileCheck %s

; CHECK: [double 1.000000e-01, double 0x3FEFF7CED916872B, double 0x3EB0C6F7A0B5ED8D, double -0.000000e+00, double 1.000000e+300, double 0x7FF0000000000000]
@doubles = global [6 x double] [double 0.1, double 0.999, double 1.0e-6, double -0.0, double 1.0e300, double 0x7FF0000000000000]
; CHECK: { float 1.500000e+00, float 0x3FB99999A0000000, half 0xH3C00, bfloat 0xR3F80 }
@others = global { float, float, half, bfloat } { float 1.5, float 0x3FB99999A0000000, half 1.0, bfloat 1.0 }
