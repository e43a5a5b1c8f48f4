"""The installed wheel, as its users see it."""

import os
import pickle
import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import llvmlite.binding
import numpy as np
import pytest

import planish

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/kernel.py"))

PROGRAM = """
declare i32 @puts(ptr)
define i32 @main(i32 %count, ptr %arguments) {
  %slot = alloca i32
  store i32 %count, ptr %slot
  %second = getelementptr ptr, ptr %arguments, i64 1
  %text = load ptr, ptr %second
  call i32 @puts(ptr %text)
  %status = load i32, ptr %slot
  ret i32 %status
}
"""
ENDLESS = "define i32 @main() {\n  br label %again\nagain:\n  br label %again\n}"


def test_a_kernel_from_llvmlite_runs_through_pyopencl():
    values = np.arange(-32, 32, dtype=np.float32)
    assert np.array_equal(EXAMPLE["evaluate"]([3, -2, 0.5, 1], values), np.polyval([3, -2, 0.5, 1], values))


def test_llvmlite_reads_what_was_optimised():
    module = planish.Module(str(EXAMPLE["polynomial"]([1, 2, 3]))).optimize()
    assert str(module) == module.to_text()
    for theirs in (
        llvmlite.binding.parse_assembly(str(module)),
        llvmlite.binding.parse_bitcode(module.to_bitcode()),
    ):
        theirs.verify()
        (block,) = theirs.get_function("polynomial").blocks
        opcodes = [instruction.opcode for instruction in block.instructions]
        assert opcodes.count("load") == 1 and "alloca" not in opcodes


@pytest.mark.parametrize("source", [PROGRAM, PROGRAM.encode(), bytearray(PROGRAM.encode())])
def test_each_kind_of_source_is_read(source):
    module = planish.Module(source, triple="nvptx64", data_layout="e-p:32:32", threads=1)
    assert (module.functions, module.triple, module.data_layout) == (["main"], "nvptx64", "e-p:32:32")


def test_another_kind_of_source_is_a_type_error():
    with pytest.raises(TypeError, match=r"str\(module\)"):
        planish.Module(EXAMPLE["polynomial"]([1]))


def test_an_error_has_a_line_and_a_column_even_in_another_process():
    with pytest.raises(planish.Error, match="^in.ll:2:12: error: ") as caught:
        planish.Module('define void @f() {\n  %"\u00e9\u00e9\u00e9" = nonsense\n}', name="in.ll")
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (error.file, error.line, error.column, error.is_internal) == ("in.ll", 2, 12, False)
        assert "in.ll" not in error.cause


def test_what_has_no_form_in_spirv_has_a_line():
    source = 'define spir_kernel void @k() {\n  call void asm "nop", ""()\n  ret void\n}'
    with pytest.raises(planish.Error) as caught:
        planish.Module(source, triple="spirv64").into_spirv()
    assert (caught.value.line, caught.value.column) == (2, 3)


def test_spirv_takes_options():
    source = "define spir_kernel void @k() {\n  %unused = alloca i32\n  ret void\n}"
    assert planish.Module(source, triple="spirv64").into_spirv(max_version="1.2")[:8] == b"\3\2#\7\0\2\1\0"
    assembly = planish.Module(source, triple="spirv64").into_spirv(assembly=True, level=2, extensions=["all"])
    assert "OpEntryPoint" in assembly and "OpVariable" not in assembly


def test_a_bad_pass_leaves_the_module_usable():
    module = planish.Module(PROGRAM)
    with pytest.raises(planish.Error, match="did you mean 'sroa'") as caught:
        module.optimize("sora")
    assert caught.value.line is None and "sroa" in planish.passes()
    assert "ret i32 %count" in str(module.optimize("sroa"))


def test_verifying_can_wait():
    module = planish.Module("define i8 @f() {\n  %a = add i8 %a, 1\n  ret i8 %a\n}", verify=False)
    with pytest.raises(planish.Error, match="in '@f'"):
        module.verify()


def test_what_is_dropped_is_a_warning():
    with pytest.warns(UserWarning, match="debug info"):
        planish.Module("!llvm.dbg.cu = !{!0}\n!0 = !{}\n")


def test_older_versions_use_the_module_up():
    module = planish.Module(planish.Module(PROGRAM).into_bitcode(7))
    assert "i32* %slot" in module.into_text(llvm_version=14)
    with pytest.raises(planish.Error, match="used up"):
        module.to_text()


def test_a_wrong_request_leaves_the_module_as_it_was():
    module = planish.Module(PROGRAM)
    before = str(module)
    for request in lambda: module.into_text(99), lambda: module.into_bitcode(2), module.into_spirv:
        with pytest.raises(planish.Error):
            request()
        assert str(module) == before


def test_a_module_that_is_lost_says_why():
    module = planish.Module("declare bfloat @f()")
    with pytest.raises(planish.Error, match="bfloat"):
        module.into_text(7)
    with pytest.raises(planish.Error, match="used up by into_text, which failed .*bfloat"):
        module.verify()


def test_an_entry_function_gets_its_arguments():
    module = planish.Module("define i32 @f(i32 %n) {\n  ret i32 %n\n}")
    assert module.run("5", entry="f")[0] == 5
    with pytest.raises(planish.Error, match="parameter 1"):
        module.run("five", entry="f")


def test_linking_takes_what_is_needed():
    library = planish.Module(
        "define i32 @puts(ptr) {\n  ret i32 0\n}\ndefine void @unneeded() {\n  ret void\n}"
    )
    module = planish.Module(PROGRAM).link(library, only_needed=True, internalize=True)
    assert sorted(module.functions) == ["main", "puts"] and module.optimize().functions == ["main"]
    with pytest.raises(planish.Error, match="used up"):
        module.link(library)
    with pytest.raises(planish.Error, match="main"):
        module.link(planish.Module(PROGRAM))
    with pytest.raises(ValueError, match="itself"):
        module.link(module)


def test_a_program_runs():
    assert planish.Module(PROGRAM).run("hello") == (2, b"hello\n", b"")
    with pytest.raises(planish.Error):
        planish.Module(ENDLESS).run(max_steps=100)


def test_the_gil_is_released():
    """No thread is ever asked to hand the GIL over, so this one goes on only if the call lets go of it."""
    module, events = planish.Module(ENDLESS), []

    def work():
        with pytest.raises(planish.Error):
            module.run(max_steps=5_000_000)
        events.append("returned")

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        events.append("went on")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert events == ["went on", "returned"]


def test_threads_can_share_a_module():
    module = planish.Module(PROGRAM)
    with ThreadPoolExecutor(4) as pool:
        texts = set(pool.map(lambda _: str(module.optimize("sroa")), range(50)))
    assert texts == {str(planish.Module(PROGRAM).optimize("sroa"))}


def test_the_command_is_installed_and_needs_no_python(tmp_path):
    command = Path(sys.executable).with_name("planish")
    assert not command.read_bytes().startswith(b"#!")
    assert subprocess.check_output([command, "--version"], text=True).split() == [
        "planish",
        planish.__version__,
    ]
    subprocess.run([command, "install-links", tmp_path], check=True)
    output = subprocess.check_output(
        ["opt", "-O2", "-S"], input=PROGRAM, text=True, env={"PATH": os.fspath(tmp_path)}
    )
    assert "ret i32 %count" in output
