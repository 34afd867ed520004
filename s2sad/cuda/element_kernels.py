"""Code on scalars, with its branches and loops, as one CUDA kernel in which a thread runs it for an element."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from s2sad.analyses import pointwise
from s2sad.analyses.storage import NotNative, storage_of
from s2sad.cuda import spelling
from s2sad.cuda.kernels import Kernel
from s2sad.cuda.spelling import TYPES
from s2sad.fusion.plan import Index, Load
from s2sad.ir.kinds import Kind, Number
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Block, Effect, If, Loop, Op, Operand, Var
from s2sad.templates import buffers, syntax

SPELT_AS: dict[Any, Any] = pointwise.MAY_RAISE | pointwise.TESTS
CONVERTED_ARGUMENT: dict[Any, int] = {
    bool: 0,
    syntax.identity: 0,
    buffers.derivative_like: 0,
    buffers.direction_like: 1,
}


class ElementKernel(Kernel):
    """`elements` gives the array whose element each input of the block is. Other inputs are the same for all."""

    launcher = "ElementKernel"

    def __init__(self, elements: dict[Var, Var], block: Block, results: tuple[Operand, ...]) -> None:
        rank = max(storage_of(array).rank for array in elements.values())
        self.results = [_array_for(result, rank) for result in results]
        self._temporaries, self._written = (), set(self.results)
        self._begin(rank)
        self._locals: dict[Var, str] = {}
        here = tuple(map(Index, range(rank)))
        spread = {_array_for(element, rank): element for element in elements}
        for array, element in spread.items():
            self._define(element, f"{self._array(array)}[{self._offset(Load(array, here))}]")
        self._block(block)
        values = [self._read(result, storage_of(result).type) for result in results]
        self.inputs = tuple(elements[spread[var]] if var in spread else var for var in self.arguments)
        for array, value in zip(self.results, values, strict=True):
            self._line(f"{self._array(array)}[{self._offset(Load(array, here))}] = {value};")

    def _read(self, operand: Operand, to: Any) -> str:
        if not isinstance(operand, Var):
            return spelling.literal(0 if operand is None else operand, to)
        if operand in self._locals:
            return spelling.cast(self._locals[operand], _type_of(operand), to)
        _type_of(operand)
        return self._converted(operand, to)

    def _define(self, var: Var, text: str = "") -> None:
        self._locals[var] = self._new_name(hint_of(var))
        self._line(f"{TYPES[_type_of(var)]} {self._locals[var]}{' = ' * bool(text)}{text};")

    def _assign(self, var: Var, operand: Operand) -> None:
        self._line(f"{self._locals[var]} = {self._read(operand, _type_of(var))};")

    @contextlib.contextmanager
    def _nested(self, opening: str) -> Iterator[None]:
        self._line(f"{opening} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self._line("}")

    def _block(self, block: Block) -> None:
        for statement in block:
            if isinstance(statement, If):
                self._branches(statement)
            elif isinstance(statement, Loop):
                self._loop(statement)
            elif isinstance(statement, Op) and statement.effect <= Effect.RAISES and len(statement.targets) == 1:
                self._define(statement.target, self._operation(statement))
            else:
                raise NotNative("it has an effect")

    def _operation(self, op: Op) -> str:
        if op.function in CONVERTED_ARGUMENT:
            return self._read(op.args[CONVERTED_ARGUMENT[op.function]], _type_of(op.target))
        if not pointwise.is_pointwise(op) or op.kwargs:
            raise NotNative(f"{getattr(op.function, '__name__', 'a call')} has no form in a kernel")
        if op.function in pointwise.ROUNDINGS:
            given, rounding = _type_of(op.args[0]), op.function.__name__ * (op.function in (math.floor, math.ceil))
            return f"Int({rounding * (spelling.letter(given) == 'f')}({self._read(op.args[0], given)}))"
        numbers, op = pointwise.numbers_of(op), dataclasses.replace(op, function=SPELT_AS.get(op.function, op.function))
        return spelling.operation(op, lambda k, to: self._read(numbers[k], to))

    def _branches(self, statement: If) -> None:
        for merge in statement.merges:
            self._define(merge.var)
        for opening, side in ((f"if ({self._read(statement.test, np.bool_)})", "then"), ("else", "orelse")):
            with self._nested(opening):
                self._block(getattr(statement, side))
                for merge in statement.merges:
                    self._assign(merge.var, getattr(merge, side))

    def _loop(self, loop: Loop) -> None:
        for carry in loop.carried:
            self._define(carry.var, self._read(carry.initial, _type_of(carry.var)))
        with self._nested(self._heading(loop)):
            self._block(loop.body)
            stop = Var(Kind.of(Number(bool)), "stop")
            following = [Var(carry.var.kind, "next") for carry in loop.carried]
            for var, operand in zip([*following, stop], [*(c.next for c in loop.carried), loop.stop], strict=True):
                self._define(var, self._read(operand, _type_of(var)))
            for carry, var in zip(loop.carried, following, strict=True):
                self._assign(carry.var, var)
            self._line(f"if ({self._locals[stop]}) break;")
        for carry in loop.carried:
            self._define(carry.result, self._read(carry.var, _type_of(carry.result)))

    def _heading(self, loop: Loop) -> str:
        if loop.bounds is None or loop.index is None:
            return f"while ({self._read(loop.test, np.bool_)})"
        if loop.backwards or not isinstance(step := loop.bounds[2], int) or not step:
            raise NotNative("the step of a range is known only at run time")
        start, stop = (self._read(bound, np.int64) for bound in loop.bounds[:2])
        index = self._locals[loop.index] = self._new_name(hint_of(loop.index))
        return f"for (Int {index} = {start}; {index} {'<' if step > 0 else '>'} {stop}; {index} += {step})"


def _type_of(operand: Operand) -> Any:
    if isinstance(operand, Var) and operand.kind.may_be_array:
        raise NotNative("it uses an array")
    return storage_of(operand).type


def _array_for(scalar: Operand, rank: int) -> Var:
    return Var(Kind.of(Number(_type_of(scalar), rank)), hint_of(scalar) if isinstance(scalar, Var) else "result")
