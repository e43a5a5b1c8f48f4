source_filename = "whole.c"
target datalayout = "e-p:64:64-i64:64"

module asm "first \22line\22"

%0 = type { i8 }
%packed = type <{ i8, %0, [2 x <4 x half>] }>
%hidden = type opaque

$group = comdat largest

@0 = private unnamed_addr constant [3 x i8] c"a\00\FF", align 1
@group = weak_odr dso_local thread_local(initialexec) addrspace(1) global %packed poison, section "data", partition "part", comdat, align 8, !note !0
@wide = externally_initialized global i200 -803469022129495137770981046170581301261101496891396417650688, code_model "large", no_sanitize_address
@floats = global { bfloat, x86_fp80, fp128, double } { bfloat 0xR3F80, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, double 0x7FF8000000000001 }
@extern = extern_weak hidden global %hidden
@addresses = global [4 x ptr] [ptr getelementptr inbounds nuw inrange(0, 2) (i8, ptr @0, i64 1), ptr blockaddress(@control, %last), ptr dso_local_equivalent @resolver, ptr no_cfi @resolver]
@signed = global ptr ptrauth (ptr @resolver, i32 2, i64 7)
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr @wide to i64), i64 ptrtoint (ptr @0 to i64)) to i32)

@alias = internal alias i8, getelementptr (i8, ptr @wide, i64 1)

@chosen = ifunc void (), ptr @resolver

define ptr @resolver() prefix i32 1 prologue i8 -112 {
  ret ptr null
}

; Function Attrs: nounwind memory(read, argmem: readwrite) uwtable(sync)
define internal fastcc noundef range(i32 1, 9) i32 @values(i32 signext %a, float nofpclass(nan) %x, <vscale x 2 x i8> %v, ptr byval(%0) align 4 initializes((0, 1)) %p, target("spirv.Image", void, 1) %image) #0 !dbg !5 {
    #dbg_value(!DIArgList(i32 %a, i32 1), !8, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !10)
  %sum = add nuw nsw i32 %a, 1, !dbg !10
  %either = or disjoint i32 %sum, 8
  %part = udiv exact i32 %either, 3
  %less = icmp samesign ult i32 %part, 4
  %narrow = trunc nuw i32 %a to i8
  %long = zext nneg i8 %narrow to i64
  %minus = fneg nnan ninf float %x
  %pick = select fast i1 %less, float %minus, float 1.500000e+00
  %unordered = fcmp uno float %pick, 0x7FF0000000000000
  %lanes = insertelement <vscale x 2 x i8> %v, i8 %narrow, i64 0
  %frozen = freeze <vscale x 2 x i8> %lanes
  %slot = alloca inalloca i32, i64 %long, align 4, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  %field = getelementptr nusw %packed, ptr %flat, i64 0, i32 2, i64 1
  %loaded = load atomic volatile i32, ptr %field syncscope("agent") acquire, align 4, !range !11
  %swapped = cmpxchg weak ptr %p, i32 %loaded, i32 0 acq_rel monotonic, align 4
  %before = extractvalue { i32, i1 } %swapped, 0
  %largest = atomicrmw fmax ptr %p, float %x seq_cst, align 4
  fence release
  %next = va_arg ptr %p, i32
  ret i32 %before
}

define void @control(i8 %0, ptr %target) personality ptr @resolver {
  switch i8 %0, label %2 [
    i8 1, label %"odd name"
  ]

2:                                                ; preds = %1
  invoke void %target(i32 inreg 1) #1 [ "deopt"(i8 %0) ]
          to label %"odd name" unwind label %dispatch

"odd name":                                       ; preds = %2, %1
  %from = phi i1 [ true, %1 ], [ false, %2 ]
  callbr void asm sideeffect "jmp $0", "!i"()
          to label %jump [label %last]

jump:                                             ; preds = %"odd name"
  indirectbr ptr %target, [label %last]

dispatch:                                         ; preds = %2
  %choice = catchswitch within none [label %handler] unwind to caller

handler:                                          ; preds = %dispatch
  %pad = catchpad within %choice [ptr null]
  catchret from %pad to label %last

last:                                             ; preds = %handler, %jump, %"odd name"
  unreachable
}

attributes #0 = { nounwind memory(read, argmem: readwrite) uwtable(sync) "key"="value" }
attributes #1 = { cold }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!4}

!0 = distinct !{!0, !1, null, !"text", ptr @wide}
!1 = !{}
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug)
!3 = !DIFile(filename: "whole.c", directory: "/")
!4 = !{i32 2, !"Debug Info Version", i32 3}
!5 = distinct !DISubprogram(name: "values", scope: !3, file: !3, line: 1, type: !6, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition, unit: !2)
!6 = !DISubroutineType(types: !7)
!7 = !{null}
!8 = !DILocalVariable(name: "a", arg: 1, scope: !5, type: !9)
!9 = !DISubrangeType(name: "small", size: 32, baseType: null, lowerBound: i64 -7, upperBound: i64 23)
!10 = !DILocation(line: 2, column: 3, scope: !5)
!11 = !{i32 0, i32 5}
