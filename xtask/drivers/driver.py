"""Times one job through planish or llvmlite, which is named before the arguments of driver.rs."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

Job = Callable[[str, str, list[str | bytes]], int]


def through_planish() -> Job:
    import planish

    def job(passes: str, product: str, sources: list[str | bytes]) -> int:
        module = planish.Module(sources[0], threads=1)
        for source in sources[1:]:
            module.link(planish.Module(source, threads=1))
        module.optimize(passes)
        match product:
            case "text":
                return len(module.to_text())
            case "bitcode":
                return len(module.to_bitcode())
            case "older":
                return len(module.into_bitcode(14))
            case "spirv":
                return len(module.into_spirv())
            case _:
                return module.run()[0]

    return job


def through_llvmlite() -> Job:
    """The passes are `default<O2>`, none, or the core pipeline less the one that llvmlite lacks."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()

    def optimize(module: llvm.ModuleRef, passes: str) -> None:
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
        if passes == "default<O2>":
            manager = builder.getModulePassManager()
        else:
            manager = llvm.create_new_module_pass_manager()
            manager.add_sroa_pass()
            manager.add_instruction_combine_pass()
            manager.add_new_gvn_pass()
            manager.add_dead_code_elimination_pass()
        manager.run(module, builder)
        module.verify()

    def job(passes: str, product: str, sources: list[str | bytes]) -> int:
        context = llvm.create_context()
        parse = llvm.parse_assembly if isinstance(sources[0], str) else llvm.parse_bitcode
        with parse(sources[0], context) as module:
            for source in sources[1:]:
                module.link_in(parse(source, context))
            module.verify()
            if passes:
                optimize(module, passes)
            return len(str(module) if product == "text" else module.as_bitcode())

    return job


def main(library: str, seconds: str, passes: str, product: str, *inputs: str) -> None:
    job = through_planish() if library == "planish" else through_llvmlite()
    sources = [path.read_text() if path.suffix == ".ll" else path.read_bytes() for path in map(Path, inputs)]
    left, best = float(seconds), float("inf")
    while True:
        start = time.process_time()
        size = job(passes, product, sources)
        taken = time.process_time() - start
        left, best = left - taken, min(best, taken)
        if left <= 0:
            print(best, size)
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
