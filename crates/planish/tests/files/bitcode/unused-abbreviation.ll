; An abbreviation with a blob in its middle is a fault only if a record uses it. Zig defines such a one.
; RUN: printf '\x42\x43\xc0\xde\x21\x0c\x00\x00\x01\x00\x00\x00\x1a\x13\x14\x01' | opt -S | FileCheck %s
; RUN: printf '\x42\x43\xc0\xde\x21\x0c\x00\x00\x01\x00\x00\x00\x1a\x13\x14\x09' | not opt -S 2>&1 | FileCheck %s --check-prefix=USED

; CHECK: source_filename
; USED: a record has an abbreviation that is not defined, or is malformed
