"""Loop nests: one function for a tree of elementwise operations and whatever consumes it.

    du[1:-1] += 2.0 * (a - b)    ->    def loop_1(out, a, b):
                                           ...
                                           for i0 in range(n0):
                                               out[i0] += 2.0 * (a[i0] - b[i0])

A nest ends by making a new array, by writing into one, or by reducing.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from s2sad.frontend.source import Node
from s2sad.ir.nodes import Op, Operand, Var
from s2sad.ir.walk import operand_kind
from s2sad.native import runtime
from s2sad.native.scalars import COSTLY_FUNCTIONS, Scalars, is_pointwise
from s2sad.native.storage import NotNative, storage_of
from s2sad.printer.expressions import Expressions, call, name
from s2sad.printer.layout import INDENT
from s2sad.printer.text import expression_text

WIDER = {np.float32: np.float64, np.complex64: np.complex128}
"""Sums are kept in these, since a running float32 sum is far less accurate than NumPy's pairwise one."""


class Host(Protocol):
    """What a nest needs from the function that calls it."""

    def value(self, operand: Operand) -> Node: ...

    def define(self, parameters: list[str], body: list[str]) -> str: ...


@dataclass(frozen=True)
class Positions:
    """Integer arrays of one rank that index the leading axes of an array."""

    arrays: list[Node]
    rank: int


class Nest:
    def __init__(self, spelling: Expressions, host: Host, rank: int) -> None:
        self.spelling, self.host, self.rank = spelling, host, rank
        self.scalars = Scalars(spelling, self._element, {})
        self.arguments: dict[str, Node] = {}
        self.lengths: list[list[str]] = [[] for _ in range(rank)]
        self._elements: dict[Var, Node] = {}
        self._root: Operand = None
        self._whole_root = True
        """Whether the loops run over exactly the root's shape, so that nothing of that shape is stretched."""

    def _text(self, thing: Any) -> str:
        return self.spelling.scope.reference(thing)

    def parameter(self, argument: Node, stem: str = "x") -> str:
        parameter = f"{stem}{len(self.arguments)}"
        self.arguments[parameter] = argument
        return parameter

    def _axes(self, shape: str, rank: int, first: int, *, whole: bool = False) -> list[str]:
        """Count a shape in the broadcast, and give the index into each of its axes."""
        if first < 0:
            raise NotNative("a value has more axes than the place that it is written to")
        for k in range(rank):
            self.lengths[first + k].append(f"{shape}[{k}]")
        return [f"i{first + k}" + ("" if whole else f" if {shape}[{k}] > 1 else 0") for k in range(rank)]

    def _indexed(self, array: Node, rank: int, first: int | None = None, *, whole: bool = False) -> str:
        parameter = self.parameter(array)
        axes = self._axes(f"{parameter}.shape", rank, self.rank - rank if first is None else first, whole=whole)
        return f"{parameter}[{', '.join(axes) or '()'}]"

    def _element(self, operand: Operand) -> Node:
        if not isinstance(operand, Var):
            return self.spelling.constant(operand)
        if operand not in self._elements:
            self._elements[operand] = self._first_use(operand)
        return self._elements[operand]

    def _first_use(self, var: Var) -> Node:
        op = self.spelling.folding.folded.get(var)
        whole = isinstance(self._root, Var) and var.extent == self._root.extent
        if not var.kind.array:
            return name(self.parameter(self.host.value(var)))
        if isinstance(op, Op) and op.function is np.broadcast_to:
            return self._broadcast(op)
        if isinstance(op, Op) and is_pointwise(op) and (whole or op.function not in COSTLY_FUNCTIONS):
            return self.scalars.operation(op)
        return name(self._indexed(self.host.value(var), storage_of(var).rank, whole=whole and self._whole_root))

    def _broadcast(self, op: Op) -> Node:
        shape, rank = self.parameter(self.host.value(op.args[1]), "shape"), storage_of(op.target).rank
        if not operand_kind(op.args[1]).sequence:
            raise NotNative("this broadcasts to a shape that is not a tuple")
        self._axes(shape, rank, self.rank - rank)
        return self.scalars.converted(op.args[0], storage_of(op.target).type)

    def source(self, operand: Operand, to: Any, op: Op | None = None) -> str:
        """The text of one element of an operand. `op` is its definition, if that is not folded."""
        self._root = operand
        if op is None:
            return expression_text(self.scalars.converted(operand, to))
        return expression_text(self._broadcast(op) if op.function is np.broadcast_to else self.scalars.operation(op))

    def gathered(self, array: Node, rank: int, positions: Positions) -> str:
        """The text of the element of `array[positions]`."""
        parameter = self.parameter(array)
        leading = [self._indexed(each, positions.rank, 0) for each in positions.arrays]
        rest = [f"i{k}" for k in range(positions.rank, self.rank)]
        for k in range(rank - len(leading)):
            self.lengths[positions.rank + k].insert(0, f"{parameter}.shape[{len(leading) + k}]")
        return f"{parameter}[{', '.join(leading + rest)}]"

    def _finish(self, before: list[str], statement: str, after: list[str]) -> Node:
        body = []
        for k, lengths in enumerate(self.lengths):
            first, *others = dict.fromkeys(lengths or ["1"])
            body.append(f"n{k} = {first}")
            body += [f"n{k} = {self._text(runtime.stretch)}(n{k}, {other})" for other in others]
        body += before
        body += [f"{INDENT * k}for i{k} in range(n{k}):" for k in range(self.rank)]
        body += [INDENT * self.rank + statement, *after]
        return call(name(self.host.define(list(self.arguments), body)), *self.arguments.values())

    def _shape(self, axes: Any = None) -> str:
        lengths = [f"n{k}" for k in (range(self.rank) if axes is None else axes)]
        return f"({', '.join(lengths)}{',' * (len(lengths) == 1)})"

    def _index(self, axes: Any = None) -> str:
        return ", ".join(f"i{k}" for k in (range(self.rank) if axes is None else axes)) or "()"

    def _require(self, condition: str) -> str:
        return f"{self._text(runtime.require)}({condition})"

    def into_new(self, element: str, to: Any) -> Node:
        make = f"out = {self._text(np.empty)}({self._shape()}, {self._text(to)})"
        return self._finish([make], f"out[{self._index()}] = {element}", ["return out"])

    def into_view(self, view: Node, sign: str, value: Operand, to: Any) -> Node:
        out = self.parameter(view, "out")
        self._axes(f"{out}.shape", self.rank, 0)
        self._whole_root = False
        element = self.source(value, to)
        fits = [self._require(f"{out}.shape == {self._shape()}")] if self.rank else []
        return self._finish(fits, f"{out}[{self._index()}] {sign} {element}", [])

    def into_positions(self, array: Node, rank: int, positions: Positions, sign: str, value: Operand, to: Any) -> Node:
        place = self.gathered(array, rank, positions)
        selected = [list(lengths) for lengths in self.lengths]
        self._whole_root = False
        element = self.source(value, to)
        fits = [
            self._require(f"n{k} == 1 or {' or '.join(f'{n} != 1' for n in own)}") for k, own in enumerate(selected)
        ]
        return self._finish(fits, f"{place} {sign} {element}", [])

    def into_shape(self, element: str, to: Any, shape: Node, rank: int) -> Node:
        """Sum down to a shape that is known only at run time."""
        parameter, first = self.parameter(shape, "shape"), self.rank - rank
        if first < 0:
            raise NotNative("a value has more axes than the place that it is written to")
        index = ", ".join(f"i{first + k} if {parameter}[{k}] != 1 else 0" for k in range(rank))
        make = f"out = {self._text(np.zeros)}({parameter}, {self._text(WIDER.get(to, to))})"
        return self._finish([make], f"out[{index}] += {element}", [f"return {self._narrowed('out', to, rank)}"])

    def into_reduction(self, element: str, to: Any, axes: set[int], keepdims: bool, combine: Any, mean: bool) -> Node:
        """`combine` is None for a sum, and otherwise picks one of two."""
        kept = [k for k in range(self.rank) if k not in axes]
        wide = to if combine else WIDER.get(to, to)
        count = " * ".join(f"n{k}" for k in sorted(axes)) or "1"
        start = expression_text(self.scalars.literal(_neutral(combine, to), wide))
        before = [self._require(f"{count} > 0")] if combine else []
        if kept or keepdims:
            shown = range(self.rank) if keepdims else kept
            shape = "(" + "".join(f"n{k}, " if k in kept else "1, " for k in shown) + ")"
            place = "out[" + ", ".join(f"i{k}" if k in kept else "0" for k in shown) + "]"
            before.append(f"out = {self._text(np.full)}({shape}, {start}, {self._text(wide)})")
        else:
            place = "out"
            before.append(f"out = {start}")
        statement = f"{place} = {self._text(combine)}({place}, {element})" if combine else f"{place} += {element}"
        result = (
            f"(out * (1.0 / ({count})))"
            if mean and np.dtype(to).kind == "c"
            else f"(out / ({count}))"
            if mean
            else "out"
        )
        result = result if combine else self._narrowed(result, to, len(kept) or keepdims)
        return self._finish(before, statement, [f"return {result}"])

    def _narrowed(self, text: str, to: Any, is_array: int) -> str:
        return (
            text if to not in WIDER else f"{text}.astype({self._text(to)})" if is_array else f"{self._text(to)}({text})"
        )


def _neutral(combine: Any, to: Any) -> Any:
    if combine is None:
        return 0
    letter = np.dtype(to).kind
    low, high = (False, True) if letter == "b" else (-(2**63) + 1, 2**63 - 1) if letter == "i" else (-np.inf, np.inf)
    return low if combine is runtime.larger else high
