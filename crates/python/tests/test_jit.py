"""Machine code: the JIT and object files."""

import ctypes
import gc
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import planish

SCALED = """
declare i64 @labs(i64)
define i64 @scaled(i64 %a) {
  %size = call i64 @labs(i64 %a)
  %scaled = mul i64 %size, 3
  ret i64 %scaled
}
"""

NOTES_ITS_END = """
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @end, ptr null }]
declare void @note(i32)
define void @end() {
  call void @note(i32 1)
  ret void
}
"""


def scaled(**options):
    return planish.Module(SCALED).into_jit(**options).function("scaled", ctypes.c_int64, ctypes.c_int64)


def test_the_example_runs_on_an_array():
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/numpy_loop.py"))
    values = np.arange(37, dtype=np.float64)
    expected = np.polyval([2, -1, 0.5], values)
    example["compile_polynomial"]([2, -1, 0.5])(values)
    assert (values == expected).all()


def test_symbols_come_from_the_caller_or_the_host():
    assert scaled()(-5) == scaled(level=0)(-5) == 15
    callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
    function = scaled(symbols={"labs": callback(lambda number: number + 1)})
    gc.collect()
    assert function(-5) == -12
    address = ctypes.cast(ctypes.CDLL(None).labs, ctypes.c_void_p).value
    assert scaled(symbols={"labs": address}, host_symbols=False)(-5) == 15
    assert scaled(libraries=[Path("libc.so.6")], host_symbols=False)(-5) == 15
    with pytest.raises(planish.Error, match="the symbol 'labs' is not found"):
        scaled(host_symbols=False)
    for wrong in ["text", abs, -1]:
        with pytest.raises(TypeError, match="the symbol 'labs' must be"):
            scaled(symbols={"labs": wrong})


def test_a_function_keeps_its_code_alive():
    notes = []
    note = ctypes.CFUNCTYPE(None, ctypes.c_int)(notes.append)
    jit = planish.Module(NOTES_ITS_END).into_jit(symbols={"note": note})
    with pytest.raises(planish.Error, match="does not export 'note'"):
        jit.address("note")
    function = jit.function("end", None)
    del jit, note
    gc.collect()
    assert notes == []
    del function
    gc.collect()
    assert notes == [1]


def test_a_wrong_option_or_target_does_not_use_the_module_up():
    module = planish.Module(SCALED)
    for call in [module.into_jit, module.into_object]:
        with pytest.raises(planish.Error, match="level"):
            call(level=4)
    with pytest.raises(ValueError, match="frame_pointer"):
        module.into_object(frame_pointer="some")
    assert module.functions == ["scaled"]
    other = planish.Module(SCALED, triple="aarch64-unknown-linux-gnu")
    with pytest.raises(planish.Error, match="aarch64"):
        other.into_jit()
    assert other.functions == ["scaled"]


def test_what_cannot_be_compiled_has_a_line():
    text = "define void @f(ptr %p) {\n  store ppc_fp128 zeroinitializer, ptr %p\n  ret void\n}"
    with pytest.raises(planish.Error) as raised:
        planish.Module(text).into_jit()
    assert raised.value.line == 2


def test_an_object_links(tmp_path):
    (tmp_path / "scaled.o").write_bytes(planish.Module(SCALED).into_object(function_sections=True))
    subprocess.run(["cc", "-shared", "scaled.o", "-o", "scaled.so"], cwd=tmp_path, check=True)
    assert ctypes.CDLL(str(tmp_path / "scaled.so")).scaled(ctypes.c_int64(-7)) == 21
