"""Typed LLVM values, and the operations on scalars and arrays that lowered code is made of."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils

ARITHMETIC = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
BITWISE = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor", operator.lshift: "shl"}
BITWISE |= {operator.rshift: "ashr"}
ORDERS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=", operator.eq: "=="}
ORDERS |= {operator.ne: "!="}
CONSTANT_TYPES = {bool: types.boolean, int: types.int64, float: types.float64, complex: types.complex128}
WORD = ir.IntType(64)


@dataclass(frozen=True, eq=False)
class Value:
    """Anything else that lowered code meets is known while it is lowered: a number, a function or a tuple."""

    type: Any
    llvm: Any


def machine_type(thing: Any) -> Any:
    return thing if isinstance(thing, types.Type) else from_dtype(np.dtype(thing))


class Code:
    """The function that is being written."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder
        self.doubted = cgutils.alloca_once_value(builder, cgutils.false_bit)
        """Set where the call must be made again on NumPy. Raising there would keep a loop from vectorising."""
        self.access_group: Any = None
        """Marks the loads and stores of a loop whose iterations are independent."""

    def value(self, thing: Any, to: Any = None) -> Value:
        if not isinstance(thing, Value):
            found = CONSTANT_TYPES[type(thing)]
            thing = Value(found, self.context.get_constant(found, thing))
        if to is None or to == thing.type:
            return thing  # type: ignore[no-any-return]
        return Value(to, self.context.cast(self.builder, thing.llvm, thing.type, to))

    def word(self, thing: Any) -> Any:
        return self.value(thing, types.int64).llvm

    def truth(self, thing: Any) -> Any:
        return self.value(thing, types.boolean).llvm

    def doubt(self, flag: Any) -> None:
        self.builder.store(self.builder.or_(self.builder.load(self.doubted), flag), self.doubted)

    def alike(self, a: Any, b: Any) -> tuple[Value, Value]:
        """A constant takes the type of the value beside it, as it does in NumPy."""

        def adapted(this: Any, other: Any) -> Value:
            adapts = not isinstance(this, Value) and isinstance(other, Value)
            if adapts and type(this) in (int, float) and isinstance(other.type, types.Float):
                return self.value(this, other.type)
            return self.value(this)

        return adapted(a, b), adapted(b, a)

    def apply(self, function: Any, *operands: Any) -> Value:
        """The commonest operations skip Numba's search for an overload, which would be most of the compile time."""
        values = self.alike(*operands) if len(operands) == 2 else tuple(map(self.value, operands))
        kind, builder = values[0].type, self.builder
        if len(values) == 2 and kind == values[1].type:
            a, b = values[0].llvm, values[1].llvm
            if isinstance(kind, types.Float) and (function in ARITHMETIC or function is operator.truediv):
                return Value(kind, getattr(builder, "f" + ARITHMETIC.get(function, "div"))(a, b))
            if isinstance(kind, types.Float) and function in ORDERS:
                compare = builder.fcmp_unordered if function is operator.ne else builder.fcmp_ordered
                return Value(types.boolean, compare(ORDERS[function], a, b))
            if kind == types.int64 and function in ARITHMETIC:
                return Value(kind, getattr(builder, ARITHMETIC[function])(a, b))
            if kind == types.int64 and function in ORDERS:
                return Value(types.boolean, builder.icmp_signed(ORDERS[function], a, b))
            if kind in (types.int64, types.boolean) and function in BITWISE:
                return Value(kind, getattr(builder, BITWISE[function])(a, b))
        if function is operator.not_:
            return Value(types.boolean, builder.not_(self.truth(values[0])))
        callee = self.context.typing_context.resolve_value_type(function)
        signature = callee.get_call_type(self.context.typing_context, tuple(value.type for value in values), {})
        arguments = [self.value(value, to).llvm for value, to in zip(values, signature.args, strict=True)]
        return Value(signature.return_type, self.context.get_function(callee, signature)(builder, arguments))

    def intrinsic(self, name: str, *operands: Any) -> Value:
        """One of LLVM's functions on floats of one type."""
        kind = next(each.type for each in operands if isinstance(each, Value))
        arguments = [self.value(each, kind).llvm for each in operands]
        signature = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
        function = self.builder.module.declare_intrinsic(f"llvm.{name}", [arguments[0].type], signature)
        return Value(kind, self.builder.call(function, arguments))

    def complex(self, real: Value, imag: Any) -> Value:
        kind = types.complex64 if real.type == types.float32 else types.complex128
        parts = [self.value(part, kind.underlying_float).llvm for part in (real, imag)]
        return Value(kind, cgutils.make_anonymous_struct(self.builder, parts))

    def field(self, array: Value, name: str) -> Any:
        position = self.context.data_model_manager[array.type].get_field_position(name)
        return self.builder.extract_value(array.llvm, position)

    def attribute(self, value: Value, name: str) -> Any:
        kind = value.type
        if name in ("ndim", "dtype"):
            return getattr(kind, name, kind if name == "dtype" else 0)
        if name in ("shape", "strides"):
            return tuple(Value(types.int64, n) for n in cgutils.unpack_tuple(self.builder, self.field(value, name)))
        if name in ("size", "itemsize"):
            return Value(types.int64, self.field(value, "nitems" if name == "size" else name))
        if isinstance(kind, types.Complex):
            return Value(kind.underlying_float, self.builder.extract_value(value.llvm, ("real", "imag").index(name)))
        return {"real": value, "imag": self.value(0, kind)}[name]

    def pointers(self, array: Value, indices: tuple[Any, ...]) -> list[Any]:
        """Where an element is, or each part of a complex one. Nothing is checked here, and no index is negative."""
        builder, kind, data = self.builder, array.type, self.field(array, "data")
        offset = WORD(0)
        if kind.layout == "C":
            for index, length in zip(indices, self.attribute(array, "shape"), strict=True):
                offset = builder.add(builder.mul(offset, length.llvm), self.word(index))
            pointer = builder.gep(data, [offset], inbounds=True)
        else:
            for index, stride in zip(indices, self.attribute(array, "strides"), strict=True):
                offset = builder.add(offset, builder.mul(self.word(index), stride.llvm))
            pointer = builder.bitcast(builder.gep(builder.bitcast(data, cgutils.voidptr_t), [offset]), data.type)
        if isinstance(kind.dtype, types.Complex):
            return [cgutils.gep_inbounds(builder, pointer, 0, part) for part in range(2)]
        return [pointer]

    def load(self, array: Value, indices: tuple[Any, ...]) -> Value:
        kind, align = array.type.dtype, None if array.type.aligned else 1
        parts = [self._marked(self.builder.load(pointer, align=align)) for pointer in self.pointers(array, indices)]
        if len(parts) == 2:
            return Value(kind, cgutils.make_anonymous_struct(self.builder, parts))
        return Value(kind, self.context.data_model_manager[kind].from_data(self.builder, parts[0]))

    def store(self, array: Value, indices: tuple[Any, ...], thing: Any) -> None:
        if not array.type.mutable:
            return self.doubt(cgutils.true_bit)
        kind, pointers = array.type.dtype, self.pointers(array, indices)
        data = self.context.data_model_manager[kind].as_data(self.builder, self.value(thing, kind).llvm)
        parts = [self.builder.extract_value(data, k) for k in range(2)] if len(pointers) == 2 else [data]
        for part, pointer in zip(parts, pointers, strict=True):
            self._marked(self.builder.store(part, pointer, align=None if array.type.aligned else 1))

    def _marked(self, access: Any) -> Any:
        if self.access_group is not None:
            access.set_metadata("llvm.access.group", self.access_group)
        return access


class Distinct(ir.MDValue):  # type: ignore[misc]
    """A metadata node with an identity, which llvmlite has no way to make. A loop's node starts with itself."""

    def __init__(self, module: Any, *properties: list[Any]) -> None:
        nodes = [module.add_metadata(each) for each in properties]
        super().__init__(module, nodes, str(len(module.metadata)))
        self.operands = (self, *nodes) if nodes else ()

    def descr(self, buffer: list[str]) -> None:
        buffer.append(f"distinct !{{{', '.join(each.get_reference() for each in self.operands)}}}\n")

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)
