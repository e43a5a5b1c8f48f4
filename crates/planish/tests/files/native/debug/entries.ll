; What clang says of types, variables and macros gets to the linked program, in DWARF 4 and in DWARF 5.
; RUN: for version in 4 5; do \
; RUN:   clang-22 -gdwarf-$version -fdebug-macro -S -emit-llvm %S/inputs/shapes.cpp -o %t.ll && \
; RUN:   llc -O0 -relocation-model=pic -filetype=obj %t.ll -o %t.o && \
; RUN:   clang-22 -DSECOND -c %S/inputs/shapes.cpp -o %t.other.o && \
; RUN:   clang-22 %t.o %t.other.o -lstdc++ -o %t && %t && llvm-dwarfdump-22 --verify %t && \
; RUN:   llvm-dwarfdump-22 --debug-info %t | grep -c "version = 0x000$version" && \
; RUN:   llvm-dwarfdump-22 --debug-macro %t | grep -c 'lineno: 15 macro: STEP 3' && \
; RUN:   llvm-dwarfdump-22 -c -n depth -n plane -n main %t | FileCheck %s || exit 1; done

; So it does by way of assembly.
; RUN: llc -O0 -relocation-model=pic %t.ll -o %t.s && bash %S/../inputs/same-program.sh %t.s %t.o -pie

; CHECK: DW_AT_name ("depth")
; CHECK: DW_AT_location (DW_OP_const8u 0x4, DW_OP_form_tls_address)

; CHECK: DW_TAG_namespace
; CHECK: DW_TAG_enumeration_type
; CHECK: DW_AT_enum_class (true)
; CHECK: DW_AT_name ("Left")
; CHECK-NEXT: DW_AT_const_value (-1)
; CHECK: DW_AT_name ("Square<short, 2>")
; CHECK: DW_AT_byte_size (32)
; CHECK: DW_AT_name ("Scale")
; CHECK: DW_AT_const_value (2)
; CHECK: DW_TAG_inheritance
; CHECK: DW_AT_data_member_location (DW_OP_dup, DW_OP_deref, DW_OP_constu 0x18, DW_OP_minus, DW_OP_deref, DW_OP_plus)
; CHECK: DW_AT_name ("side")
; CHECK: DW_AT_data_member_location (8)
; CHECK: DW_AT_name ("area")
; CHECK: DW_AT_vtable_elem_location (DW_OP_constu 0x0)
; CHECK: DW_AT_name ("CORNERS")
; CHECK: DW_AT_const_value (-4)
; CHECK: DW_AT_name ("layer")
; CHECK: DW_AT_bit_size (6)
; CHECK-NEXT: DW_AT_data_bit_offset (65)

; CHECK: DW_AT_name ("main")
; CHECK: DW_AT_frame_base (DW_OP_call_frame_cfa)
; CHECK: DW_TAG_formal_parameter
; CHECK-NEXT: DW_AT_name ("count")
; CHECK: DW_AT_location (DW_OP_fbreg -{{[0-9]+}})
; CHECK: DW_TAG_lexical_block
; CHECK: DW_AT_name ("turn")
; CHECK: DW_TAG_lexical_block
; CHECK: DW_AT_name ("row")
; CHECK: DW_OP_fbreg -{{[0-9]+}}, DW_OP_deref_size 0x8)
; CHECK: DW_TAG_inlined_subroutine
; CHECK: DW_AT_call_line (34)
; CHECK: DW_AT_abstract_origin ({{.*}} "what")
; CHECK-NEXT: DW_AT_location (DW_OP_fbreg
