"""Times the way from the text of a small function to its first call, through planish and through llvmlite.

    python xtask/drivers/first_call.py

Both must be installed. Each reads and verifies the text, compiles it for baseline x86-64, looks the function up and
calls it through ctypes; in the second row both run `default<O2>` first. Each library has a process of its own. "First"
is the first time in that process, after the import, and "later" the median of the times after it. Freeing is not timed.
"""

import ctypes
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

TEXT = """
target triple = "x86_64-unknown-linux-gnu"

define i64 @mix_squares(i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %total, %loop ]
  %square = mul i64 %index, %index
  %mixed = xor i64 %square, %sum
  %total = add i64 %mixed, %index
  %next = add i64 %index, 1
  %is_done = icmp sge i64 %next, %count
  br i1 %is_done, label %end, label %loop
end:
  ret i64 %total
}
"""
NAME = "mix_squares"
PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
ROUNDS = 300
PROCESSES = 5

# Gives what keeps the code alive, and the address of the function.
Compiler = Callable[[bool], tuple[object, int]]


def through_planish() -> Compiler:
    import planish

    def compile_text(optimises: bool) -> tuple[object, int]:
        module = planish.Module(TEXT)
        if optimises:
            module.optimize("default<O2>")
        jit = module.into_jit()
        return jit, jit.address(NAME)

    return compile_text


def through_llvmlite() -> Compiler:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_default_triple()

    def compile_text(optimises: bool) -> tuple[object, int]:
        # An engine owns its machine, so each needs a new one.
        machine = target.create_target_machine()
        module = llvm.parse_assembly(TEXT)
        module.verify()
        if optimises:
            builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
            builder.getModulePassManager().run(module, builder)
        engine = llvm.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return engine, engine.get_function_address(NAME)

    return compile_text


def expected(count: int) -> int:
    total = 0
    for index in range(count):
        total = (index * index ^ total) + index
    return total


def measure(library: str, optimises: bool) -> None:
    """Prints the first time and the median of the later ones, in seconds."""
    compile_text = through_planish() if library == "planish" else through_llvmlite()
    times = []
    for _ in range(1 + ROUNDS):
        start = time.perf_counter()
        code, address = compile_text(optimises)
        result = PROTOTYPE(address)(10)
        times.append(time.perf_counter() - start)
        assert result == expected(10)
        del code
    print(times[0], statistics.median(times[1:]))


def in_processes(library: str, job: str) -> list[float]:
    """The medians of what several processes print."""
    command = [sys.executable, __file__, library, job]
    rows = [[float(word) for word in subprocess.check_output(command).split()] for _ in range(PROCESSES)]
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def main() -> None:
    print("| Job | Time | planish | llvmlite | Less |\n|---|---|---|---|---|")
    for job in ["compile", "optimise and compile"]:
        ours, theirs = in_processes("planish", job), in_processes("llvmlite", job)
        for when, our, their in zip(["first", "later"], ours, theirs, strict=True):
            print(f"| {job} | {when} | {our * 1e6:.0f} µs | {their * 1e6:.0f} µs | {their / our:.1f}x |")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure(sys.argv[1], sys.argv[2] != "compile")
    else:
        main()
