; RUN: opt -passes=dce,dot-cfg --report page.html -disable-output %s
; RUN: FileCheck %s --check-prefix=PAGE --implicit-check-not='<script' --implicit-check-not='<img' < page.html
; PAGE: @../&lt;script&gt;&quot;&#x27;&amp;
; PAGE: <del>- %&quot;&lt;img&gt;&quot; = add
; PAGE: <svg
; RUN: cat ...__script____.dot | FileCheck %s --check-prefix=DOT
; DOT: label="CFG for '../<script>\"'&amp;'"
; DOT: 0 -> 1
; DOT: 1 [label="\"</title><img>\":
; DOT: 1 -> 1

define void @"../<script>\22'&"(i32 %a) {
  %"<img>" = add i32 %a, 1
  br label %"</title><img>"
"</title><img>":
  br label %"</title><img>"
}
