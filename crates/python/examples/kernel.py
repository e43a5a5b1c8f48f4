"""Builds a kernel with llvmlite.ir, which is pure Python, compiles it with planish and runs it with pyopencl."""

import numpy as np
import numpy.typing as npt
import pyopencl as cl
from llvmlite import ir

import planish


def polynomial(coefficients: list[float]) -> ir.Module:
    """`kernel void polynomial(global float *values)`, which replaces each value by Horner's rule."""
    module = ir.Module("polynomial")
    module.triple = "spirv64-unknown-unknown"
    real, index = ir.FloatType(), ir.IntType(32)
    global_id = ir.Function(module, ir.FunctionType(ir.IntType(64), [index]), "_Z13get_global_idj")
    kernel = ir.Function(module, ir.FunctionType(ir.VoidType(), [real.as_pointer(1)]), "polynomial")
    global_id.calling_convention, kernel.calling_convention = "spir_func", "spir_kernel"

    builder = ir.IRBuilder(kernel.append_basic_block())
    total = builder.alloca(real)
    element = builder.gep(kernel.args[0], [builder.call(global_id, [index(0)])])
    builder.store(real(coefficients[0]), total)
    for coefficient in coefficients[1:]:
        product = builder.fmul(builder.load(total), builder.load(element))
        builder.store(builder.fadd(product, real(coefficient)), total)
    builder.store(builder.load(total), element)
    builder.ret_void()
    return module


def evaluate(coefficients: list[float], values: npt.NDArray[np.float32]) -> npt.NDArray[np.float32]:
    spirv = planish.Module(str(polynomial(coefficients))).optimize().into_spirv()

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    cl.Kernel(cl.Program(context, spirv).build(), "polynomial")(queue, values.shape, None, buffer)
    results = np.empty_like(values)
    cl.enqueue_copy(queue, results, buffer)
    return results


if __name__ == "__main__":
    print(evaluate([2, 0, 1], np.arange(8, dtype=np.float32)))
