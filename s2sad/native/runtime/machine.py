"""What lowered code needs and Python cannot say: bits, addresses, atomics and calls of C functions."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from s2sad.native.runtime.lowering import primitive
from s2sad.native.runtime.values import WORD, Code, Value, machine_type

HAS_MAXIMUM = binding.llvm_version_info >= (17,)
"""Older versions of LLVM cannot compile the maximum that keeps NaN."""


def offer_c_function(name: str) -> None:
    """Native code finds it as `s2sad_<name>`, so that machine code which was cached holds no address."""
    binding.add_symbol(f"s2sad_{name}", ctypes.cast(getattr(ctypes.CDLL(None), name), ctypes.c_void_p).value)


def _llvm_function(name: str) -> Any:
    return primitive(lambda code, *operands: code.intrinsic(name, *operands))


fma, root, magnitude, with_sign = map(_llvm_function, ("fma", "sqrt", "fabs", "copysign"))
float_maximum, float_minimum = map(_llvm_function, ("maximum", "minimum"))


@primitive
def bits_of(code: Code, x: Any) -> Value:
    return Value(types.int64, code.builder.bitcast(code.value(x).llvm, WORD))


@primitive
def from_bits(code: Code, bits: Value) -> Value:
    return Value(types.float64, code.builder.bitcast(bits.llvm, ir.DoubleType()))


@primitive
def doubt(code: Code, condition: Value) -> None:
    """Go on, but have the call made again on NumPy if the condition holds."""
    code.doubt(code.truth(condition))


@primitive
def rarely(code: Code, condition: Value) -> Value:
    bit = condition.llvm.type
    expect = code.builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
    return Value(types.boolean, code.builder.call(expect, [condition.llvm, bit(0)]))


@primitive
def choose(code: Code, condition: Value, a: Any, b: Any) -> Value:
    """A conditional expression with no branch."""
    first, second = code.alike(a, b)
    return Value(
        first.type, code.builder.select(code.truth(condition), first.llvm, code.value(second, first.type).llvm)
    )


@primitive
def letter_of(code: Code, x: Value) -> str:
    """NumPy's letter for the kind of a scalar, or of an array's elements."""
    kind = getattr(x.type, "dtype", x.type)
    return "c" if isinstance(kind, types.Complex) else "f" if isinstance(kind, types.Float) else str(kind)[0]


@primitive
def is_single(code: Code, x: Value) -> bool:
    return getattr(x.type, "dtype", x.type) in (types.float32, types.complex64)


@primitive
def reordered_sum(code: Code, total: Value, term: Value) -> Value:
    """The one addition that LLVM may reorder, so that a sum can be spread over the lanes of a vector."""
    return Value(total.type, code.builder.fadd(total.llvm, term.llvm, flags=["reassoc"]))


@primitive
def quotient(code: Code, a: Any, b: Any) -> Value:
    """a // b, for a >= 0 and b > 0."""
    return Value(types.int64, code.builder.udiv(code.word(a), code.word(b)))


@primitive
def rows_adjoin(code: Code, length: Any, *arrays: Value) -> Value:
    """Whether, in each array, the element after a row of this length is the first of the next row."""
    builder, found = code.builder, cgutils.true_bit
    for array in arrays:
        *_, row, step = code.attribute(array, "strides")
        if array.type.layout == "C":
            row, step = code.attribute(array, "shape")[-1], code.value(1)
        found = builder.and_(found, builder.icmp_signed("==", row.llvm, builder.mul(code.word(length), step.llvm)))
    return Value(types.boolean, found)


@primitive
def address_of(code: Code, array: Value) -> Value:
    return Value(types.int64, code.builder.ptrtoint(code.field(array, "data"), WORD))


@primitive
def address_of_symbol(code: Code, name: str) -> Value:
    module = code.builder.module
    found = module.globals.get(name) or ir.GlobalVariable(module, ir.ArrayType(WORD, 0), name)
    return Value(types.int64, code.builder.ptrtoint(found, WORD))


@primitive
def size_of(code: Code, dtype: Any) -> int:
    return code.context.get_abi_sizeof(code.context.get_data_type(machine_type(dtype)))  # type: ignore[no-any-return]


@primitive
def array_at(
    code: Code, address: Any, shape: tuple[Any, ...], dtype: Any, owner: Any = 0, strides: Any = None
) -> Value:
    """An array over some memory. It takes over one reference to `owner`, the address of a Numba MemInfo."""
    builder, itemsize = code.builder, WORD(size_of(code, dtype))
    kind = types.Array(machine_type(dtype), len(shape), "C" if strides is None else "A")
    lengths = [code.word(length) for length in shape]
    dense = [functools.reduce(builder.mul, lengths[k + 1 :], itemsize) for k in range(len(shape))]
    array = code.context.make_array(kind)(code.context, builder)
    populate_array(
        array,
        data=builder.inttoptr(code.word(address), array.data.type),
        shape=lengths,
        strides=dense if strides is None else [code.word(stride) for stride in strides],
        itemsize=itemsize,
        meminfo=builder.inttoptr(code.word(owner), array.meminfo.type),
    )
    return Value(kind, array._getvalue())


@primitive
def on_stack(code: Code, count: int, dtype: Any) -> Value:
    """Memory that lasts until the function returns."""
    memory = cgutils.alloca_once(code.builder, code.context.get_data_type(machine_type(dtype)), count)
    return array_at(code, Value(types.int64, code.builder.ptrtoint(memory, WORD)), (count,), dtype)  # type: ignore[no-any-return]


@primitive
def words(code: Code, *items: Any) -> Value:
    """An array of these integers, on the stack."""
    array: Value = on_stack(code, len(items), types.int64)
    for k, item in enumerate(items):
        code.store(array, (k,), item)
    return array


@primitive
def fetch_add(code: Code, array: Value, index: Any, amount: Any) -> Value:
    (pointer,) = code.pointers(array, (index,))
    return Value(types.int64, code.builder.atomic_rmw("add", pointer, code.word(amount), "seq_cst"))


@primitive
def call_c(code: Code, function: str | Value, *arguments: Any) -> Value:
    """Call a C function, by name or by address, whose arguments and result are pointers or 64-bit integers."""
    shape = ir.FunctionType(WORD, [WORD] * len(arguments))
    if isinstance(function, str):
        callee = cgutils.get_or_insert_function(code.builder.module, shape, function)
    else:
        callee = code.builder.inttoptr(function.llvm, shape.as_pointer())
    return Value(types.int64, code.builder.call(callee, [code.word(each) for each in arguments]))
