"""Writing derivative code: templates are spliced in by the front end, with the operands of the operation."""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from s2sad.analyses.aliases import written_among
from s2sad.frontend.context import Diverged, Hints, Region, Restart
from s2sad.frontend.lowering import Lowering
from s2sad.frontend.operands import as_value, materialise
from s2sad.ir.kinds import ANY_INEXACT, PYTHON_NUMBERS, SCALAR, Atom, Items, Kind, Number
from s2sad.ir.naming import call_after
from s2sad.ir.nodes import Block, Effect, Operand, Origin, Phase, Var
from s2sad.ir.walk import defined_in, extent_of, operand_kind
from s2sad.registry import Function, templates_of
from s2sad.templates import buffers, syntax
from s2sad.templates.broadcast import unbroadcast
from s2sad.templates.complex import real_like
from s2sad.tidy.simplify import simplify

REAL_TYPES = {np.complex64: np.float32, np.complex128: np.float64, np.clongdouble: np.longdouble}


@functools.lru_cache(maxsize=1024)
def derivative_kind(kind: Kind) -> Kind:
    """A kind that covers every tangent or adjoint of a variable, after `Splicer.fit`."""
    if kind.sequence:
        return shadow_kind(kind)
    if not kind.numeric:
        return ANY_INEXACT
    dtype = kind.derivative_dtype
    types: set[type] = {dtype.type} if dtype else {np.float32, np.float64}
    types |= {np.complex64, np.complex128} if kind.may_be_complex and not dtype else set()
    types |= {REAL_TYPES[each] for each in types if each in REAL_TYPES}
    atoms = {Number(each, number.rank) for each in types for number in kind.numbers}
    if kind.ndim in (0, None):
        atoms |= {Number(each) for each in (*types, float, *([complex] if kind.may_be_complex else []))}
    return Kind.of(*atoms)


def shadow_kind(kind: Kind) -> Kind:
    atoms: list[Atom] = []
    for atom in kind.present if not kind.unknown else ANY_INEXACT.present:
        if isinstance(atom, Number):
            atoms.append(Number(atom.dtype.type if atom.inexact else np.float64, max(atom.rank, 0)))
        elif isinstance(atom, Items):
            slots = tuple(shadow_kind(item) if item.reference else derivative_kind(item) for item in atom.items)
            atoms.append(Items(list, slots, atom.fixed))
    return Kind.of(*atoms)


@functools.lru_cache(maxsize=1024)
def _keywords_of(formula: Function) -> frozenset[str]:
    return frozenset(name for name, p in inspect.signature(formula).parameters.items() if p.kind is p.KEYWORD_ONLY)


class Splicer(Lowering):
    def __init__(self) -> None:
        super().__init__(Origin(), Hints())
        self.simplify = simplify

    @contextlib.contextmanager
    def writing(self, block: Block, origin: Origin | None = None) -> Iterator[Block]:
        with self.changed(region=Region(block), origin=origin or self.origin):
            yield block

    def splice(self, formula: Function, args: tuple[Operand, ...], kwargs: dict[str, Operand], **supplied: Any) -> Any:
        """Lower a formula. `supplied` holds thunks for the keywords that it may ask of the engine."""
        wanted = _keywords_of(formula) - kwargs.keys()
        kwargs = kwargs | {name: make() for name, make in supplied.items() if name in wanted}
        self.hints, self.operations = Hints(), 0

        def lower() -> Operand:
            values = {name: as_value(operand) for name, operand in kwargs.items()}
            result = materialise(self, self.inline(formula, *as_value(args), **values))
            block = self.region.block
            if self.assumed_unwritten and written_among(block, self.assumed_unwritten):
                self.assumed_unwritten = None
                raise Restart
            self.overwritten |= written_among(block, defined_in(block))
            return result

        with self.changed(assumed_unwritten=None if self.assumed_unwritten is None else []):
            while True:
                try:
                    with contextlib.suppress(Restart):
                        return self.attempt(lower)
                except Diverged:
                    self.refuse("the derivative rule for this does not take arguments of these ranks, or these options")

    def apply(self, function: Function, *args: Operand, **kwargs: Operand) -> Operand:
        return materialise(self, self.call(function, *as_value(args), **{k: as_value(v) for k, v in kwargs.items()}))

    def raw(self, function: Function, args: tuple[Operand, ...], kind: Kind | None, **options: Any) -> Any:
        """An operation whose kind the caller knows better than examples could."""
        return self.emit(function, args, kind=kind, template=next(iter(templates_of(function)), None), **options)

    def zeros(self, like: Operand, *, array: bool = False) -> Operand:
        """A zero derivative for an operand. With `array`, one that can be written, even for a scalar."""
        if isinstance(like, tuple | list):
            return (
                type(like)(self.zeros(item) for item in like)
                if type(like) in (tuple, list)
                else [*map(self.zeros, like)]
            )
        kind = operand_kind(like)
        if not array and (kind.scalar or not isinstance(like, Var)):
            return 0.0
        dtype = kind.derivative_dtype or (np.dtype(float) if kind.numeric and not kind.inexact else None)
        if dtype is None or kind.optional:
            return self.zeros_with_layout(like)
        return self.call(np.zeros, self.call(np.shape, like), *([] if dtype.type is np.float64 else [dtype.type]))

    def zeros_with_layout(self, like: Operand, kind: Kind | None = None) -> Var:
        zeros: Var = self.raw(buffers.zeros_for, (like,), shadow_kind(kind or operand_kind(like)))
        zeros.extent = extent_of(like) if isinstance(like, Var) else zeros.extent
        return zeros

    def add(self, a: Operand, b: Operand) -> Operand:
        return b if a is None else a if b is None else self.call(operator.add, a, b)

    def real(self, d: Operand) -> Operand:
        return d if _is_real(d) else self.call(np.real, d)

    def conjugate(self, d: Operand) -> Operand:
        return d if _is_real(d) else self.call(np.conjugate, d)

    def copy(self, function: Function, operand: Operand, kind: Kind | None = None) -> Var:
        copied: Var = self.raw(function, (operand,), kind or operand_kind(operand))
        copied.extent = extent_of(operand) if isinstance(operand, Var) else copied.extent
        return copied

    def snapshot(self, operand: Operand) -> Operand:
        return self.copy(buffers.snapshot, operand) if operand_kind(operand).reference else operand

    def fit(self, d: Operand, var: Var, like: Operand = None) -> Operand:
        """Give a derivative its variable's dtype; with `like`, also sum it down to that operand's shape."""
        kind = var.kind
        if operand_kind(d).sequence:
            return d
        if kind.scalar and operand_kind(d).may_be_array:
            d = self.call(np.sum, d)
        elif like is not None and not kind.scalar and extent_of(d) != var.extent:
            d = self.call(unbroadcast, d, self.call(np.shape, like))
        if not kind.may_be_complex:
            d = self.real(d)
        d = self._with_precision(d, kind)
        if isinstance(d, Var) and d.op and d.op.origin is self.origin and d.kind.ndim != 0 and not kind.scalar:
            d.extent = var.extent
        return d

    def _with_precision(self, d: Operand, kind: Kind) -> Operand:
        dtype, given = kind.derivative_dtype, operand_kind(d)
        if dtype is None:
            return d if given.letters <= {"f", "c"} else self.call(operator.mul, 1.0, d)
        real = REAL_TYPES.get(dtype.type, dtype.type)
        # A real result of a complex argument, such as abs, has a complex partial derivative.
        as_complex = np.promote_types(real, np.complex64).type
        if all(number.type in (real, as_complex, float, complex) for number in given.numbers):
            return d
        if type(d) in PYTHON_NUMBERS:
            return float(d)
        return self.call(buffers.cast, d, as_complex if given.may_be_complex else real)

    def no_wider_than(self, partial: Operand, y: Var) -> Operand:
        """A float64 scalar would turn a whole float32 array into float64."""
        dtype, kind = y.kind.derivative_dtype, operand_kind(partial)
        narrow = dtype is not None and np.finfo(dtype).bits < 64
        return self._with_precision(partial, y.kind) if narrow and kind.scalar and kind.inexact else partial

    def storable(self, d: Operand, target: Var) -> Operand:
        """Drop an imaginary part that an array cannot hold."""
        if not operand_kind(d).may_be_complex or target.kind.letters == {"c"} or target.kind.sequence:
            return d
        return self.call(real_like, d, target) if target.kind.may_be_complex else self.call(np.real, d)

    def add_into(self, shadow: Var, d: Operand, *, overlapping: bool = False) -> None:
        if shadow.kind.sequence or overlapping:
            self.raw(buffers.add_to, (shadow, d), None, effect=Effect.WRITES)
        else:
            self.raw(syntax.increment, (shadow, ..., self.storable(d, shadow)), None, effect=Effect.WRITES)

    def finished(self, d: Operand, primal: Operand) -> Operand:
        """A derivative for the caller: of the primal's own type, sharing no memory. None for what has none."""
        kind = operand_kind(primal)
        if not kind.inexact or not (kind.numbers or kind.sequence or kind.unknown):
            return None
        types = {number.type for number in kind.numbers if number.inexact}
        if kind.scalar and kind.derivative_dtype is not None:
            wanted = types.pop() if len(types) == 1 else kind.derivative_dtype.type
            d = 0.0 if d is None else d
            return d if operand_kind(d) == Kind.of(Number(wanted, SCALAR)) else self.call(wanted, d)
        if not kind.array or kind.dtype is None or kind.optional or not kind.ndim:
            return self.raw(buffers.derivative_like, (d, primal), kind)
        return self.zeros(primal) if d is None else self.owned(d, primal)

    def owned(self, d: Operand, like: Var) -> Var:
        """A writable array with the value of d and the dtype of `like`."""
        dtype = like.kind.derivative_dtype
        if dtype is None or not like.kind.ndim or not isinstance(d, Var):
            total: Var = self.zeros(like, array=True)
            self.add_into(total, d)
            return total
        return self.copy(buffers.owned, d if d.kind.dtype == dtype else self.call(buffers.cast, d, dtype.type))


def _is_real(d: Operand) -> bool:
    return type(d) in (int, float) or (isinstance(d, Var) and d.kind.numeric and not d.kind.may_be_complex)


def name_after(d: Operand, primal: Operand) -> None:
    if isinstance(d, Var) and isinstance(primal, Var) and d.op and d.op.origin.phase is not Phase.PRIMAL:
        call_after(d, "d", primal)
