"""SIMD: 32 floats as one value inside a kernel, with the arithmetic operators and `max` and `min`.

LLVM keeps such a value in vector registers on any processor. Numba's own loops over so few
floats are unrolled into scalar code, which runs the network eight times more slowly.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config

LANES = 32
HAS_AVX512 = "+avx512f" in (vars(config)["CPU_FEATURES"] or codegen.get_host_cpu_features())
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ["contract"]  # Given no flags, Numba would allow any rewriting.
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class _Simd(types.Type):
    pass


_simd = _Simd("simd")
extending.register_model(_Simd)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    element = context.get_data_type(signature.args[0].dtype)
    vector = ir.VectorType(element, LANES)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """From a flat offset in a contiguous array of float32 or int8. No bounds are checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, signature, arguments), align=1)
        return builder.sitofp(value, _VECTOR) if array.dtype == types.int8 else value

    return _simd(array, types.intp), generate


@_intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, types.intp, _simd), generate


@_intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start to bring what is at a flat offset into the cache, and do not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        options = [*map(cgutils.int32_t, (0, 3, 1))]  # To read, in every cache, as data.
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [builder.bitcast(address, cgutils.voidptr_t), *options])

    return types.void(array, types.intp), generate


@_intrinsic
def splat(typing: Any, number: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

    return _simd(types.float32), generate


@_intrinsic
def total(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = _VECTOR.element
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(single, [single, _VECTOR]),
            f"llvm.vector.reduce.fadd.v{LANES}f32",
        )
        return builder.call(reduce, [single(0), arguments[0]], fastmath=["reassoc"])

    return types.float32(_simd), generate


def _define(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    declare: Callable[..., Any] = extending.type_callable(function)
    declare(lambda typing: lambda left, right: _simd if left == right == _simd else None)
    extending.lower_builtin(function, _simd, _simd)(
        lambda context, builder, signature, arguments: emit(builder, *arguments)
    )


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b, flags=_FUSED))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
