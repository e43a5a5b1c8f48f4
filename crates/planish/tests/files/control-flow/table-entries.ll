; Only numbers and plain addresses go into a table.
; RUN: try() { sed "s/ENTRY/$1/" %s | opt -passes='simplifycfg<switch-to-lookup>' -S | FileCheck %s --check-prefix=$2; }; \
; RUN:   try '@first' TABLE && try 'getelementptr (i8, ptr @data, i64 2)' TABLE && \
; RUN:   try 'ptrauth (ptr @first, i32 1)' SWITCH && try 'dso_local_equivalent @first' SWITCH && \
; RUN:   try 'no_cfi @first' SWITCH && try '@discardable' SWITCH && \
; RUN:   try 'getelementptr (i8, ptr ptrauth (ptr @data, i32 2, i64 0, ptr @data), i64 1)' SWITCH
;
; TABLE: @switch.table
; SWITCH-NOT: @switch.table
; SWITCH: switch i8

target triple = "aarch64-unknown-linux-gnu"

$group = comdat any
@data = global [4 x i8] zeroinitializer
@discardable = internal global i8 0, comdat($group)
@group = linkonce_odr global i8 0, comdat

declare void @first()

define ptr @choose(i8 %key) {
entry:
  switch i8 %key, label %join [ i8 4, label %four
                                i8 5, label %five
                                i8 6, label %six ]
four:
  br label %join
five:
  br label %join
six:
  br label %join
join:
  %chosen = phi ptr [ null, %entry ], [ @data, %four ], [ ENTRY, %five ], [ @group, %six ]
  ret ptr %chosen
}
