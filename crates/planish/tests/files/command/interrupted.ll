; A signal that comes while the output is written leaves the old file, and no temporary one.
; The process is held still from when that file appears until the signal is waiting for it.
; RUN: for n in $(seq 100); do echo "@g$n = global i8388608 -$((n + 1))"; done > slow.ll && mkdir out
; RUN: for signal in INT TERM; do \
; RUN:   echo old > out/result; opt slow.ll -o out/result & \
; RUN:   until compgen -G 'out/.planish*' || ! kill -0 $!; do :; done; kill -STOP $!; \
; RUN:   compgen -G 'out/.planish*' || { kill -CONT $!; wait; continue; }; \
; RUN:   kill -$signal $!; kill -CONT $!; wait $!; \
; RUN:   test "$(kill -l $?) $(ls -A out) $(head -c 3 out/result)" = "$signal result old" || exit; \
; RUN: done
