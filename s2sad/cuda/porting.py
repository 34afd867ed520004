"""Keep NumPy's meaning where a scalar is a device array without axes, and where CuPy leaves a write undefined."""

from __future__ import annotations

import operator
from dataclasses import dataclass

import numpy as np

from s2sad.cuda.positions import Positions
from s2sad.cuda.subscripts import BASIC_WRITES, SUBSCRIPTS, calls_one_of
from s2sad.frontend.externals import library_of
from s2sad.frontend.placement import ranks
from s2sad.ir.kinds import SCALAR
from s2sad.ir.nodes import Block, Effect, Loop, Op, Operand, Origin, Phase, Program, Pullback, Symbol, Var
from s2sad.ir.walk import blocks, flows, map_vars, ops, results, statements, use_counts, vars_in
from s2sad.modes.raw import PULLBACK
from s2sad.native.runtime import sizes
from s2sad.registry import Aliasing, Style, is_template_code
from s2sad.request import Mode
from s2sad.templates import buffers, syntax


@dataclass(frozen=True)
class RuntimeFunction:
    """Known by its name, since importing the runtime would need CuPy."""

    name: str


ON_HOST, OWN_SCALAR, APART_FROM = map(RuntimeFunction, ("on_host", "own_scalar", "apart_from"))
WRITE_IN_ORDER, CAST, AS_SCALAR = map(RuntimeFunction, ("write_in_order", "cast", "as_scalar"))
GIVE_HOST_VALUES = (
    len,
    int,
    float,
    complex,
    bool,
    isinstance,
    operator.not_,
    np.shape,
    np.size,
    np.ndim,
    np.result_type,
)
KEEP_REFERENCES = (syntax.identity, syntax.pack, syntax.push, syntax.append)


def _may_be_scalar(var: Var) -> bool:
    return SCALAR in ranks(var.kind)


def _gives_host_values(op: Op) -> bool:
    return calls_one_of(op, GIVE_HOST_VALUES) or getattr(op.function, "__module__", "") == sizes.__name__


def _takes_device_scalars(op: Op) -> bool:
    """`math`, the builtins and code that the compiler has not looked into expect Python's or NumPy's numbers."""
    function = op.function
    if isinstance(function, Var) and op.effect is Effect.NONE and op.refusal is None:
        return True  # It is the pullback or the pushforward of a subroutine.
    if isinstance(function, Var | Symbol) or op.refusal is not None:
        return False
    if function in (len, abs, bool, tuple, list) or is_template_code(function) or library_of(type(function)) == "s2sad":
        return True
    return library_of(function) in ("numpy", "scipy", "operator", "_operator") and function is not operator.index


def port(program: Program, mode: Mode | None, *, is_pair: bool) -> None:
    """A pair of the general path takes scalars that are on the device, and must mark those that it gives."""
    porter = _Porter(program, is_entry=mode is not None, is_pair=is_pair)
    porter.block(program.body)
    if mode is not None and is_pair:
        program.result = (*porter.marked(program.result[:-1], program.body), program.result[-1])
    elif mode is Mode.GRADIENT:
        program.result = (program.result[0], porter.fetched(program.result[1], program.body, None))
    elif mode is not None:
        program.result = porter.given_away(program.result, program.body)


def _resident(program: Program, is_pair: bool) -> set[Var]:
    """The variables that may be, or hold, something on the device."""
    found: set[Var] = set()
    on_host = {each.var for each in program.inputs if each.var.kind.scalar and not _is_kept(each.var, is_pair)}
    count = -1
    while count != len(found):
        count = len(found)
        for statement in statements(program.body):
            found.update(var for var, source in flows(statement) if not found.isdisjoint(vars_in(source)))
            found.update(var for var in results(statement) if var.kind.reference or var.kind.unknown)
            if isinstance(statement, Op) and not _gives_host_values(statement):
                reads = vars_in((statement.args, statement.kwargs))
                is_opaque = isinstance(statement.function, RuntimeFunction) or is_template_code(statement.function)
                if is_opaque or not found.isdisjoint(reads):
                    found.update(set(statement.targets) - on_host)
    return {var for var in found if not _is_python_count(var)}


def _is_python_count(var: Var) -> bool:
    return var.kind.scalar and not var.kind.may_be_numpy and not var.kind.inexact


def indexed_from_device(program: Program) -> set[Op]:
    """The subscripts with an integer that the host would have to wait for."""
    resident = _resident(program, is_pair=False)
    return {
        op
        for op in ops(program.body)
        if calls_one_of(op, SUBSCRIPTS)
        for var in vars_in(op.args[1])
        if var in resident and var.kind.integer and not var.kind.may_be_python
    }


def _is_kept(scalar: Var, is_pair: bool) -> bool:
    return is_pair and any(issubclass(number.type, np.generic) for number in scalar.kind.numbers)


class _Porter:
    def __init__(self, program: Program, *, is_entry: bool, is_pair: bool) -> None:
        self.is_entry, self.is_pair, self.resident = is_entry, is_pair, _resident(program, is_pair)
        self.uses = use_counts(program.body, program.result)
        self.positions = Positions(program, is_entry=is_entry, is_pair=is_pair)
        self.wanted = {
            var for op in ops(program.body) if op.origin.phase is Phase.PRIMAL for var in self._needed_on_host(op)
        }
        """Fetched where they are made, so that the derivative does not fetch them again."""

    def _needed_on_host(self, op: Op) -> list[Var]:
        if calls_one_of(op, SUBSCRIPTS):
            found = [var for var in vars_in(self.positions.rest_of_index(op)) if var.kind.scalar or var.kind.sequence]
        else:
            found = [] if _takes_device_scalars(op) else vars_in((op.args, op.kwargs))
        return [var for var in found if var in self.resident and (_may_be_scalar(var) or _is_tuple(var))]

    def _call(
        self, function: RuntimeFunction, var: Var, others: tuple[Operand, ...], block: Block, origin: Origin
    ) -> Var:
        result = Var(var.kind)
        result.hint, result.namesake = var.hint, var.namesake
        block.append(Op((result,), function, (var, *others), {}, origin))
        return result

    def fetched(self, operand: Operand, block: Block, origin: Origin | None) -> Operand:
        def fetch(var: Var) -> Var:
            needed = var in self.resident and var.kind.scalar
            return self._call(ON_HOST, var, (), block, origin or Origin(None, Phase.ADJOINT)) if needed else var

        return map_vars(fetch, operand)

    def marked(self, result: Operand, block: Block) -> Operand:
        """A variable that stands twice in the result is one object."""
        marked = {
            var: self._call(AS_SCALAR, var, (), block, Origin(None, Phase.SUPPORT))
            for var in dict.fromkeys(vars_in(result))
            if var in self.resident and not var.kind.array and 0 not in ranks(var.kind)
        }
        return map_vars(lambda var: marked.get(var, var), result)

    def given_away(self, result: Operand, block: Block) -> Operand:
        """The caller can write a device scalar, which must not reach a pullback or another result."""

        def copy(var: Var) -> Var:
            needed = var in self.resident and _may_be_scalar(var)
            return self._call(OWN_SCALAR, var, (), block, Origin(None, Phase.SUPPORT)) if needed else var

        return map_vars(copy, result)

    def block(self, block: Block) -> None:
        ported: Block = []
        for statement in block:
            for inner in blocks(statement):
                self.block(inner)
            if isinstance(statement, Op):
                self._operation(statement, ported)
                continue
            if isinstance(statement, Loop):
                statement.bounds = self.fetched(statement.bounds, ported, statement.origin)
            elif isinstance(statement, Pullback) and self._pulls_to_arguments(statement):
                statement.result = self.fetched(statement.result, statement.body, None)
            elif isinstance(statement, Pullback) and not self.is_pair:
                statement.result = self.given_away(statement.result, statement.body)
            ported.append(statement)
        block[:] = ported

    def _pulls_to_arguments(self, statement: Pullback) -> bool:
        """An argument that is a scalar is on the host, and so is its gradient."""
        return self.is_entry and not self.is_pair and statement.var.name == PULLBACK

    def _operation(self, op: Op, block: Block) -> None:
        origin, needed = op.origin, self._needed_on_host(op)
        converts = isinstance(op.function, type) and issubclass(op.function, np.generic) and len(op.args) == 1
        if (converts or op.function is buffers.cast) and isinstance(op.args[0], Var) and op.args[0] in self.resident:
            if converts or op.args[1] not in (float, complex, int, bool):
                op.function, op.args = CAST, (op.args[0], op.function if converts else op.args[1])
        elif needed:
            fetched = {var: self._call(ON_HOST, var, (), block, origin) for var in dict.fromkeys(needed)}
            op.args, op.kwargs = map_vars(lambda var: fetched.get(var, var), (op.args, op.kwargs))
        self._protect_operands(op, block)
        block.append(op)
        op.targets = tuple(self._finished(op, target, block) for target in op.targets)

    def _protect_operands(self, op: Op, block: Block) -> None:
        first = op.args[0] if op.args else None
        if op.function is syntax.scatter:
            op.function, op.effect = WRITE_IN_ORDER, Effect.WRITES
        elif calls_one_of(op, BASIC_WRITES) and self._may_overlap_target(op.args[2]):
            op.args = (*op.args[:2], self._call(APART_FROM, op.args[2], (first,), block, op.origin))
        elif isinstance(first, Var) and first.kind.scalar and first in self.resident and _makes_view(op):
            op.args = (self._call(OWN_SCALAR, first, (), block, op.origin), *op.args[1:])

    def _may_overlap_target(self, value: Operand) -> bool:
        """Only a new array that nothing else reads can have no view."""
        if not (isinstance(value, Var) and value.kind.may_be_array):
            return False
        is_new = value.op and value.op.template and value.op.template.style is Style.ELEMENTWISE
        return not is_new or self.uses[value] > 1

    def _finished(self, op: Op, target: Var, block: Block) -> Var:
        """What the operation assigns instead, if a scalar must be fetched or copied on its way to the target."""
        if target not in self.resident or not _may_be_scalar(target):
            return target
        if target in self.wanted and target.kind.scalar:
            function = ON_HOST
            self.resident.remove(target)
        elif _may_show_element(op):
            function = OWN_SCALAR
        else:
            return target
        raw = Var(target.kind)
        raw.op, raw.hint = op, target.hint or target.name
        target.op = Op((target,), function, (raw,), {}, op.origin, effect=Effect.ORDERED)
        block.append(target.op)
        return raw


def _is_tuple(var: Var) -> bool:
    return bool(var.kind.sequence and var.kind.sequence.container is tuple)


def _makes_view(op: Op) -> bool:
    is_view = op.template is not None and op.template.aliasing is not Aliasing.NEVER
    return is_view and len(op.targets) == 1 and op.target.kind.array


def _may_show_element(op: Op) -> bool:
    if calls_one_of(op, (*KEEP_REFERENCES, syntax.fetch, syntax.element)):
        return False
    is_view = op.template is None or op.template.aliasing is not Aliasing.NEVER or op.function is np.einsum
    return (
        is_view
        and not isinstance(op.function, RuntimeFunction)
        and any(var.kind.may_be_array for var in vars_in(op.args))
    )
