"""Turning a template's one formula into a tangent or an adjoint: the conjugates, products and sums."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from s2sad.analyses.activity import operands_by_role
from s2sad.errors import DifferentiationError
from s2sad.ir.clone import Cloner
from s2sad.ir.kinds import Items, Kind
from s2sad.ir.nodes import Op, Operand, Phase, Var
from s2sad.ir.walk import extent_of, map_leaves, operand_kind, statements
from s2sad.modes.splicer import Splicer, derivative_kind
from s2sad.modes.sweep import Seen
from s2sad.registry import Aliasing, Function, Style, Template
from s2sad.templates.broadcast import chain, with_axes_kept


def template_of(op: Op) -> tuple[Template, Function]:
    assert op.template and op.template.formula
    return op.template, op.template.formula


def _by_name(names: tuple[str, ...], returned: Operand) -> dict[str, Operand]:
    return {names[0]: returned} if len(names) == 1 else dict(zip(names, returned, strict=True))


def _reduction_axes(op: Op, seen: Seen) -> tuple[Operand, Operand]:
    given = template_of(op)[0].bind(seen.args, seen.kwargs)
    assert op.template and op.template.signature
    return given.get("axis", op.template.signature.parameters["axis"].default), given.get("keepdims", False)


def partials(code: Splicer, op: Op, seen: Seen) -> dict[str, Operand]:
    """Each partial derivative of an elementwise operation or a reduction. A zero is left out."""
    template, formula = template_of(op)

    def y() -> Operand:
        reduces = template.style is Style.REDUCTION
        return code.splice(with_axes_kept, (seen.y, *_reduction_axes(op, seen)), {}) if reduces else seen.y

    found = _by_name(template.wrt, code.splice(formula, seen.args, seen.kwargs, y=y))
    return {name: code.no_wider_than(p, op.target) for name, p in found.items() if not (type(p) is int and p == 0)}


def adjoints(
    code: Splicer, op: Op, seen: Seen, dy: Operand, shadow: Callable[[Operand], Var], wanted: set[str]
) -> dict[str, Operand]:
    """What an operation adds to the adjoint of each operand. A formula may instead add to its shadow itself."""
    template, formula = template_of(op)
    if template.style in (Style.ELEMENTWISE, Style.REDUCTION, Style.REAL_VALUED):
        if template.style is Style.REDUCTION:
            dy = code.splice(with_axes_kept, (dy, *_reduction_axes(op, seen)), {})
        found = {name: p for name, p in partials(code, op, seen).items() if name in wanted}
        if template.style is Style.REAL_VALUED:
            return {name: code.call(chain, code.real(dy), p) for name, p in found.items()}
        return {name: code.call(chain, dy, code.conjugate(p)) for name, p in found.items()}
    if template.style is Style.SUBROUTINE:
        return {"varied": _call_derivative(code, op, dy[:-1], op.args[0])}
    if template.style is Style.RULE:
        return {"varied": _apply_rule(code, op, seen, dy)}
    args, kwargs = seen.args, seen.kwargs
    if template.style is Style.MULTILINEAR:
        args, kwargs = map_leaves(lambda leaf: _conjugated(code, leaf), (args, kwargs))
    first = template.wrt[0]
    into = functools.cache(lambda: shadow(operands_by_role(op)[0][first]))
    takes_shadow = f"d{first}" in (template.adjoint or formula).__code__.co_varnames[: _parameter_count(template)]
    supplied: dict[str, Any] = {
        "y": lambda: seen.y,
        "dy": lambda: code.storable(dy, into()) if takes_shadow else dy,
        "used": lambda: seen.used,
        "length": lambda: seen.length,
        f"d{first}": into,
    }
    returned = code.splice(template.adjoint or formula, args, kwargs, **supplied)
    names = template.wrt[1:] if takes_shadow else template.wrt
    return _by_name(names, returned) if names else {}


def _call_derivative(code: Splicer, op: Op, directions: tuple[Operand, ...], primals: tuple[Operand, ...]) -> Operand:
    """Call the local function that a subroutine gave as its last result, for a derivative of each primal."""
    kind = Kind.of(Items(tuple, tuple(derivative_kind(operand_kind(primal)) for primal in primals), True))
    found = code.emit(op.targets[-1], (directions,), kind=kind, aliasing=Aliasing.SOMETIMES, unpack=True)
    for d, primal in zip(found, primals, strict=True):
        d.extent = extent_of(primal)
    return found


def _apply_rule(code: Splicer, op: Op, seen: Seen, dy: tuple[Operand, ...]) -> Operand:
    """The rule reads its outputs first, and may write the cotangents that it is given."""
    rule, reads = op.function, seen.args[1]
    cotangents = map(code.finished, dy, reads)
    cloner = Cloner(dict(zip([*rule.reads, *rule.cotangents], [*reads, *cotangents], strict=True)))
    block = cloner.block(rule.body)
    for statement in statements(block):
        statement.origin = statement.origin.within(Phase.SUPPORT)
    code.region.block += block
    return cloner.operand(rule.result)


def _conjugated(code: Splicer, leaf: Operand) -> Operand:
    kind = operand_kind(leaf)
    return code.call(np.conjugate, leaf) if kind.numeric and kind.may_be_complex else leaf


def _parameter_count(template: Template) -> int:
    formula = template.adjoint or template.formula
    assert formula
    return formula.__code__.co_argcount + formula.__code__.co_kwonlyargcount


def tangent_formula(code: Splicer, op: Op, seen: Seen, tangents: dict[str, Operand]) -> Operand:
    """The tangent by a general template. One that is missing is None if the formula allows that, and else zeros."""
    template, formula = template_of(op)
    given, optional = template.bind(seen.args, seen.kwargs), formula.__kwdefaults__ or {}

    def tangent(name: str) -> Operand:
        return tangents[name] if name in tangents else None if f"d{name}" in optional else code.zeros(given.get(name))

    supplied = {f"d{name}": functools.partial(tangent, name) for name in template.wrt}
    result = code.splice(formula, seen.args, seen.kwargs, y=lambda: seen.y, used=lambda: seen.used, **supplied)
    if isinstance(result, tuple) != op.unpacks:
        raise DifferentiationError("the kinds of this call's results cannot be worked out", op.origin.position)
    return result


def tangents_of(code: Splicer, op: Op, seen: Seen, tangents: dict[str, Operand]) -> Operand:
    """The tangent of the result, from those of the active operands."""
    template, _ = template_of(op)
    if template.style is Style.GENERAL:
        return tangent_formula(code, op, seen, tangents)
    if template.style is Style.SUBROUTINE:
        return _call_derivative(code, op, with_operands(code, op, seen, tangents)[0][0], op.targets[:-1])
    if template.style is Style.RULE:
        raise DifferentiationError(f"{op.function.name} has only a backward rule", op.origin.position)
    if template.style is Style.LINEAR:
        if op.function in (float, np.float32, np.float64):
            # These drop the imaginary part of NumPy's numbers, but reject Python's, which a tangent may be.
            tangents = {name: code.real(tangent) for name, tangent in tangents.items()}
        return code.apply(op.function, *(call := with_operands(code, op, seen, tangents))[0], **call[1])
    if template.style is Style.MULTILINEAR:
        calls = [_replaced(op, seen, one) for one in _one_at_a_time(template.bind(seen.args, seen.kwargs), tangents)]
        return functools.reduce(code.add, (code.apply(op.function, *a, **k) for a, k in calls), None)
    total = None
    for name, p in partials(code, op, seen).items():
        if name in tangents and template.style is Style.REAL_VALUED:
            total = code.add(total, code.call(np.real, code.call(chain, tangents[name], code.conjugate(p))))
        elif name in tangents:
            total = code.add(total, code.call(chain, tangents[name], p))
    if total is not None and template.style is Style.REDUCTION:
        axis, keepdims = _reduction_axes(op, seen)
        return code.call(np.sum, total, axis, keepdims=keepdims)
    if total is not None and extent_of(total) != op.target.extent and not op.target.kind.scalar:
        return code.call(np.broadcast_to, total, code.call(np.shape, seen.y))
    return total


def _one_at_a_time(given: dict[str, Operand], tangents: dict[str, Operand]) -> list[dict[str, Operand]]:
    """For the product rule. A starred parameter holds several factors, with None for each that is inactive."""
    choices = []
    for name, tangent in tangents.items():
        if isinstance(tangent, tuple):
            factors = given[name]
            choices += [{name: (*factors[:i], t, *factors[i + 1 :])} for i, t in enumerate(tangent) if t is not None]
        else:
            choices.append({name: tangent})
    return choices


def with_operands(
    code: Splicer, op: Op, seen: Seen, tangents: dict[str, Operand]
) -> tuple[tuple[Operand, ...], dict[str, Operand]]:
    """The arguments of a linear operation, with each differentiable one replaced by its tangent or by zeros."""

    def filled(tangent: Operand, primal: Operand) -> Operand:
        if isinstance(primal, tuple | list):
            parts = tangent or [None] * len(primal)
            return (list if isinstance(primal, list) else tuple)(map(filled, parts, primal))
        return code.zeros(primal) if tangent is None and primal is not None else tangent

    template, _ = template_of(op)
    given = template.bind(seen.args, seen.kwargs)
    return _replaced(
        op, seen, {name: filled(tangents.get(name), given[name]) for name in template.wrt if name in given}
    )


def _replaced(op: Op, seen: Seen, operands: dict[str, Operand]) -> tuple[tuple[Operand, ...], dict[str, Operand]]:
    template, _ = template_of(op)
    assert template.signature
    args: list[Operand] = []
    for name, operand in template.signature.bind_partial(*seen.args).arguments.items():
        parameter = template.signature.parameters[name]
        new = operands.get(name, operand)
        args += new if parameter.kind is parameter.VAR_POSITIONAL else [new]
    return tuple(args), {name: operands.get(name, operand) for name, operand in seen.kwargs.items()}


def part_of(code: Splicer, d: Operand, position: int) -> Operand:
    """The share of one item, in the adjoint of a list that was given as an array or as a list."""
    return d[position] if isinstance(d, tuple | list) else code.call(operator.getitem, d, position)


def may_be_broadcast(op: Op) -> bool:
    """Whether a contribution can be larger than its operand. Other formulas undo broadcasting themselves."""
    style = template_of(op)[0].style
    return style in (Style.ELEMENTWISE, Style.REAL_VALUED) or (
        style is Style.WRITE and not operand_kind(op.args[0]).sequence
    )
