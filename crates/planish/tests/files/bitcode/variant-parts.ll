; Of two types with one identifier LLVM keeps the first that it reads, which must be the outer one.
; RUN: opt %s | opt-22 -S | FileCheck %s
; CHECK: distinct !DICompositeType(tag: DW_TAG_structure_type

!types = !{!0}
!0 = !DICompositeType(tag: DW_TAG_structure_type, name: "F", elements: !1, identifier: "same")
!1 = !{!2, !3}
!2 = !DIDerivedType(tag: DW_TAG_member, name: "tag", scope: !0, baseType: null)
!3 = !DICompositeType(tag: DW_TAG_variant_part, scope: !0, identifier: "same", discriminator: !2)
