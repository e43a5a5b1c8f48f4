"""Builds a loop with llvmlite.ir, which is pure Python, compiles it with planish and runs it on a NumPy array."""

import ctypes
from collections.abc import Callable

import numpy as np
import numpy.typing as npt
from llvmlite import ir

import planish

Doubles = npt.NDArray[np.float64]


def polynomial(coefficients: list[float]) -> ir.Module:
    """`void polynomial(double *values, long count)`, which replaces each value by Horner's rule."""
    module = ir.Module("polynomial")
    real, size = ir.DoubleType(), ir.IntType(64)
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [real.as_pointer(), size]), "polynomial")
    values, count = function.args
    entry, header, body, end = (function.append_basic_block() for _ in range(4))

    builder = ir.IRBuilder(entry)
    builder.branch(header)
    builder.position_at_end(header)
    index = builder.phi(size)
    index.add_incoming(size(0), entry)
    builder.cbranch(builder.icmp_signed("<", index, count), body, end)

    builder.position_at_end(body)
    element = builder.gep(values, [index], inbounds=True)
    value, total = builder.load(element), real(coefficients[0])
    for coefficient in coefficients[1:]:
        total = builder.fadd(builder.fmul(total, value), real(coefficient))
    builder.store(total, element)
    index.add_incoming(builder.add(index, size(1)), body)
    builder.branch(header)

    builder.position_at_end(end)
    builder.ret_void()
    return module


def compile_polynomial(coefficients: list[float]) -> Callable[[Doubles], None]:
    module = planish.Module(str(polynomial(coefficients)))
    jit = module.default_to_native().set_processor("native").optimize().into_jit()
    array = np.ctypeslib.ndpointer(np.float64, flags=["C_CONTIGUOUS", "WRITEABLE"])
    function = jit.function("polynomial", None, array, ctypes.c_int64)

    def apply(values: Doubles) -> None:
        function(values, values.size)

    return apply


if __name__ == "__main__":
    numbers = np.arange(8, dtype=np.float64)
    compile_polynomial([2, 0, 1])(numbers)
    print(numbers)
