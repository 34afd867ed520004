"""Calls of functions that have a template."""

from __future__ import annotations

import math
import operator
import warnings
from typing import Any

import numpy as np

from s2sad.errors import DifferentiationError
from s2sad.frontend.context import Context, NeedsUnrolling, TooLarge
from s2sad.frontend.externals import FIXED_LIBRARIES, library_of
from s2sad.frontend.instances import is_template_class, special_method
from s2sad.frontend.opaque import is_no_number, name_of, no_rule, opaque_call, positional_names
from s2sad.frontend.operands import class_of, is_static, items_of, materialise, may_vary, opened, reachable
from s2sad.frontend.sealing import is_for_device, with_counts_on_host, with_sealed_indices
from s2sad.frontend.squares import smooth_square
from s2sad.frontend.ufunc_options import dtypes_of_inputs, without_idle_options
from s2sad.frontend.user_rules import assume_unchanged, is_users
from s2sad.frontend.values import Closure, Container, External, Partial, Range, Value
from s2sad.ir.infer import any_number_from, infer
from s2sad.ir.kinds import ANY_NUMBER, UNKNOWN, Items, Kind, is_number
from s2sad.ir.nodes import QUIET, Effect, Op, Operand, Origin, Phase, Symbol, Var
from s2sad.ir.walk import extent_of, leaves, operand_kind, vars_in
from s2sad.registry import Aliasing, Function, Style, Template, is_template_code, templates_of
from s2sad.templates import broadcast, buffers, checks, writes

_NOT_FOLDED = object()
NEVER_RAISES = {np.shape, np.size, len, bool, operator.not_, operator.neg, operator.is_, operator.is_not}
SAFE_ON_SCALARS = {operator.add, operator.sub, operator.mul, operator.eq, operator.ne, operator.lt, operator.gt}
CORRECTLY_ROUNDED = {
    operator.add,
    operator.sub,
    operator.mul,
    operator.truediv,
    operator.neg,
    float,
    np.sqrt,
    math.sqrt,
}
SHAPE_ARGUMENT = {np.zeros: 0, np.ones: 0, np.empty: 0, np.broadcast_to: 1, broadcast.unbroadcast: 1, np.reshape: 1}
KEEPS_SHAPE = {np.copy, buffers.zeros_for, buffers.direction_like, np.zeros_like, np.ones_like, np.empty_like}
HELPER = Template(Style.NO_DERIVATIVE, aliasing=Aliasing.SOMETIMES, read_only=True)
"""For a helper with no template of its own, whose result may be a view of any argument."""


def apply(ctx: Context, function: Function, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    if not kwargs and (square := smooth_square(ctx, function, args)) is not None:
        return square
    if not kwargs and (template := _plain_elementwise(function, args)):
        simpler = ctx.simplify(ctx, function, args) if ctx.simplify else None
        return emit_primitive(ctx, function, template, args, {}) if simpler is None else simpler
    args, kwargs = _with_out_by_name(function, args, kwargs)
    kwargs = {name: value for name, value in kwargs.items() if not _is_left_out(value)}
    _refuse_own_arithmetic(ctx, function, (*args, *kwargs.values()))
    if isinstance(function, np.ufunc):
        kwargs = without_idle_options(function, args, kwargs)
    problem = "these arguments"
    for template in templates_of(function):
        if "out" in kwargs and not (template.signature and "out" in template.signature.parameters):
            return _into(ctx, function, args, kwargs)
        if template.on_gpu and not is_for_device(ctx):
            continue
        if template.real and any(kind.may_be_complex for kind in _kinds(ctx, (*args, *kwargs.values()))):
            problem = "arguments that may be complex"
            continue
        try:
            given = template.bind(args, kwargs)
        except TypeError as error:
            problem = f"these arguments ({error})"
            continue
        if _drops_imaginary_part(ctx, template, given):
            problem = "complex numbers and a real dtype"
        elif template.when is None or template.when(**given):
            return apply_template(ctx, function, template, args, kwargs)
    is_cast = list(kwargs) == ["dtype"]
    if is_cast and isinstance(function, np.ufunc) and (dtypes := dtypes_of_inputs(function, args, kwargs["dtype"])):
        return ctx.call(function, *(ctx.call(np.asanyarray, a, dtype=d) for a, d in zip(args, dtypes, strict=True)))
    return opaque_call(ctx, function, args, kwargs, no_rule(ctx, f"{name_of(function)} with {problem}"))


def _drops_imaginary_part(ctx: Context, template: Template, given: dict[str, Value]) -> bool:
    """Only for a linear function is that the same as dropping it from the result."""
    dtype = given.get("dtype")
    if template.style not in (Style.GENERAL, Style.REDUCTION) or not isinstance(dtype, type | np.dtype | str):
        return False
    kinds = _kinds(ctx, tuple(given[name] for name in template.wrt if name in given))
    return np.dtype(dtype).kind != "c" and any(kind.letters == {"c"} for kind in kinds)


def _plain_elementwise(function: Function, args: tuple[Value, ...]) -> Template | None:
    """The template of the commonest call: on numbers, with nothing to fold, convert or choose."""
    template = next(iter(templates_of(function)), None)
    if template is None or template.style is not Style.ELEMENTWISE or template.when or template.real or template.on_gpu:
        return None
    for arg in args:
        if not (arg.kind.numeric if type(arg) is Var else type(arg) in (int, float)):
            return None
    plain = len(args) == len(template.wrt) == len(template.positional) and Var in map(type, args)
    return template if plain and not is_users(function, template) else None


def _with_out_by_name(
    function: Function, args: tuple[Value, ...], kwargs: dict[str, Value]
) -> tuple[tuple[Value, ...], dict[str, Value]]:
    names = positional_names(function) if len(args) > 1 else ()
    if "out" in names[: len(args)] and len(args) <= len(names):
        position = names.index("out")
        args, kwargs = args[:position], dict(zip(names[position:], args[position:], strict=False)) | kwargs
    return args, {key: value for key, value in kwargs.items() if not (key == "out" and value is None)}


def _is_left_out(value: Value) -> bool:
    """NumPy's mark for an argument that was not given, which its wrappers pass on. Its class has one instance."""
    return isinstance(value, External) and value.value is np._NoValue


def _refuse_own_arithmetic(ctx: Context, function: Function, values: tuple[Value, ...]) -> None:
    """A template describes a function on numbers. An object of the user's may answer it in its own way."""
    objects = [value for value in leaves(values) if isinstance(value, (Container, External))]
    if not objects or library_of(function) not in FIXED_LIBRARIES or function in (sum, max, min, any, all):
        return
    for value in objects:
        cls = class_of(value)
        if cls is None or cls in (list, dict) or is_template_class(cls):
            continue
        hooked = any(special_method(ctx, value, hook) for hook in ("__array_ufunc__", "__array_function__"))
        opaque = isinstance(value, Container) and not hasattr(cls, "__array__") and "__call__" not in dir(cls)
        if (hooked or opaque) and may_vary(ctx, values):
            ctx.refuse(f"{name_of(function)} is given a {cls.__name__}, whose own methods decide what it does")


def _kinds(ctx: Context, args: tuple[Value, ...]) -> list[Kind]:
    return [operand_kind(leaf) for leaf in _flattened(ctx, args) if isinstance(leaf, Var) or is_number(leaf)]


def _into(ctx: Context, function: Function, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    """`f(..., out=a)` is `f(...)` followed by a write."""
    out = kwargs.pop("out")
    if out is ...:  # NumPy's way to ask for an array even without axes.
        return ctx.call(np.asanyarray, ctx.call(function, *args, **kwargs))
    if isinstance(out, tuple):
        if len(out) != 1:
            return opaque_call(ctx, function, args, {**kwargs, "out": out})
        (out,) = out
    where = kwargs.pop("where", True) if isinstance(function, np.ufunc) else True
    # The masked-out elements are computed here but not in a plain call, where they raise no warning.
    quiet = Origin(ctx.origin.position, ctx.origin.phase, QUIET)
    with ctx.changed(origin=ctx.origin if where is True else quiet):
        result = ctx.call(function, *args, **kwargs)
    ctx.inline(writes.copyto, out, result, where=where)
    return out


def apply_template(
    ctx: Context, function: Function, template: Template, args: tuple[Value, ...], kwargs: dict[str, Value]
) -> Value:
    if users := is_users(function, template):
        assume_unchanged(ctx, template)
    # A user's function may read its globals, so it is never run ahead of time for its value.
    foldable = (
        template.style is not Style.WRITE and not users and (template is not HELPER or is_template_code(function))
    )
    folded = _fold(function, args, kwargs) if foldable else _NOT_FOLDED
    if folded is not _NOT_FOLDED and not _differs_between_machines(ctx, function, template, folded):
        # In derivative code a constant stays a Python number, which takes the dtype of the array that it meets.
        weak = (
            ctx.simplify and isinstance(folded, np.float64 | np.complex128 | np.int64) and function is not type(folded)
        )
        return np.asarray(folded).item() if weak else folded
    first = template.positional[0] if template.positional else None
    if not args and first in kwargs and template.style is not Style.COMPOSITE:
        args, kwargs = (kwargs[first],), {key: value for key, value in kwargs.items() if key != first}
    if template.style is Style.COMPOSITE:
        if (
            library_of(function) == "numpy"
            and _may_not_be_numeric(ctx, args, kwargs)
            and not may_vary(ctx, (args, kwargs))
        ):
            return opaque_call(ctx, function, args, kwargs)
        formula = template.formula
        assert formula
        try:
            return ctx.attempt(lambda: ctx.inline(formula, *args, **kwargs))
        except DifferentiationError as refusal:
            if isinstance(refusal, NeedsUnrolling | TooLarge) or may_vary(ctx, (args, kwargs)):
                raise
            return opaque_call(ctx, function, args, kwargs, refusal)
    args, kwargs = opened(ctx, args), {key: opened(ctx, value) for key, value in kwargs.items()}
    varied = may_vary(ctx, (args, kwargs))
    names = _parameter_names(template, args, kwargs)
    values = [*args, *kwargs.values()]
    operands = [_operand(ctx, template, name, value, varied) for name, value in zip(names, values, strict=True)]
    given, options = tuple(operands[: len(args)]), dict(zip(kwargs, operands[len(args) :], strict=True))
    if any(operand_kind(o).unknown for name, o in zip(names, operands, strict=True) if name in template.wrt):
        return opaque_call(ctx, function, args, kwargs)
    if ctx.simplify and not options and (simpler := ctx.simplify(ctx, function, given)) is not None:
        return simpler
    return emit_primitive(ctx, function, template, given, options)


def _flattened(ctx: Context, value: Value) -> list[Value]:
    items = items_of(ctx, value)
    return [value] if items is None else [leaf for item in items for leaf in _flattened(ctx, item)]


def _may_not_be_numeric(ctx: Context, args: tuple[Value, ...], kwargs: dict[str, Value]) -> bool:
    """NumPy's functions also take strings and data frames, which their templates know nothing of."""
    objects = [leaf for leaf in _flattened(ctx, (*args, *kwargs.values())) if isinstance(leaf, External)]
    unknown = any(var.kind.unknown for var in reachable((args, kwargs))) or any(not callable(o.value) for o in objects)
    has_callback = any(isinstance(leaf, Closure | Partial) for leaf in leaves((args, kwargs)))
    return unknown and not has_callback


def _parameter_names(template: Template, args: tuple[Value, ...], kwargs: dict[str, Value]) -> list[str]:
    names = template.positional or ("",)
    return [*names[: len(args)], *names[-1:] * (len(args) - len(names)), *kwargs]


def _operand(ctx: Context, template: Template, name: str, value: Value, varied: bool) -> Operand:
    """Lists and unknown objects become arrays where a template wants one, so that formulas meet nothing else."""
    if type(value) is Var and value.kind.numeric:
        return value
    if name not in template.wrt:
        operand = materialise(ctx, value)
        # NumPy reads a mask's plain data, whatever its class, and a formula must see the same.
        is_mask = varied and template.style is Style.ELEMENTWISE and name in template.inert
        return ctx.call(np.asarray, value) if is_mask and operand_kind(operand).unknown else operand
    if template.sequence and name == template.wrt[0]:
        return _numbers_inside(ctx, value, varied)
    if isinstance(value, Range):
        return ctx.call(np.arange, value.start, value.stop, value.step)
    if class_of(value) is list or isinstance(value, tuple) or operand_kind(value).sequence:
        return ctx.call(np.array, value)
    return _numbers_inside(ctx, value, varied)


def _numbers_inside(ctx: Context, value: Value, varied: bool) -> Operand:
    items = items_of(ctx, value)
    if items is not None:
        inside = [_numbers_inside(ctx, item, varied) for item in items]
        return tuple(inside) if isinstance(value, tuple) else inside
    conversion = special_method(ctx, value, "__array__")
    operand = materialise(ctx, ctx.call(conversion) if conversion else value)
    return as_number(ctx, operand) if varied and operand_kind(operand).unknown else operand


def as_number(ctx: Context, operand: Operand, check: Function = checks.as_number) -> Var:
    """Check at run time that an unknown object is a plain number or array."""
    if is_no_number(ctx, operand):
        ctx.refuse(f"a derivative meets a {ctx.makers[operand].__name__}, which is not a plain number or array")
    if isinstance(operand, Symbol):
        return ctx.emit(check, (operand,), kind=ANY_NUMBER, effect=Effect.ANYTHING)  # type: ignore[no-any-return]
    (template,) = templates_of(check)
    options = {"template": template, "effect": Effect.RAISES, "aliasing": template.aliasing}
    return ctx.emit(check, (operand,), kind=ANY_NUMBER, **options)  # type: ignore[no-any-return, arg-type]


def _differs_between_machines(ctx: Context, function: Function, template: Template, value: Any) -> bool:
    """An emitted module must be the same everywhere, and the last digit of `np.exp(0.1)` is not."""
    if ctx.inline_inactive or ctx.in_template or template.style is not Style.ELEMENTWISE:
        return False
    return function not in CORRECTLY_ROUNDED and bool(np.isfinite(value) and value != np.round(value))


def _fold(function: Function, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Any:
    if Var in map(type, args) or not is_static((args, kwargs)) or function in (np.zeros, np.ones, np.empty):
        return _NOT_FOLDED
    with warnings.catch_warnings(), np.errstate(all="raise"):
        warnings.simplefilter("error")
        try:
            result = function(*args, **kwargs)
        except Exception:
            return _NOT_FOLDED
    simple = (bool, int, float, complex, str, bytes, type, type(None), np.generic, np.dtype, np.finfo, np.iinfo)
    immutable = not isinstance(result, list | dict) and all(isinstance(leaf, simple) for leaf in leaves(result))
    return result if immutable else _NOT_FOLDED


def emit_primitive(
    ctx: Context,
    function: Function,
    template: Template,
    args: tuple[Operand, ...],
    kwargs: dict[str, Operand],
    aliasing: Aliasing | None = None,
) -> Value:
    args, kwargs = with_counts_on_host(ctx, function, template, args, kwargs)
    args, kwargs = with_sealed_indices(ctx, function, template, args, kwargs)
    if template.style is Style.WRITE:
        for var in vars_in(args[0]):
            var.varied |= var.kind.inexact and any(other.varied for other in vars_in((args[1:], kwargs)))
        return ctx.emit(function, args, kwargs, template=template, effect=Effect.WRITES)
    inferred = infer(template.example or function, args, kwargs)
    kind = inferred if inferred is not None else _fallback_kind(template, args)
    raises = ctx.origin.phase is Phase.PRIMAL and (
        inferred is None or not (ctx.in_template or _is_safe(function, args))
    )
    result = ctx.emit(
        function,
        args,
        kwargs,
        kind=None if function in checks.CHECKS else kind,
        template=template,
        effect=Effect.ORDERED if function in checks.CHECKS else Effect.RAISES if raises else Effect.NONE,
        aliasing=template.aliasing if template is HELPER else _aliasing(template, args, kind, aliasing),
        refusal=no_rule(ctx, name_of(function)) if template.style is Style.NO_DERIVATIVE else None,
        unpack=function is not np.shape and bool(kind.sequence and kind.sequence.fixed and kind.sequence.items),
    )
    for var in vars_in(result):
        var.varied &= template.style is not Style.CONSTANT
    if isinstance(result, Var) and result.op:
        _set_extent(result.op)
    return result


def _is_safe(function: Function, args: tuple[Operand, ...]) -> bool:
    return function in NEVER_RAISES or (function in SAFE_ON_SCALARS and all(operand_kind(arg).scalar for arg in args))


def _fallback_kind(template: Template, args: tuple[Operand, ...]) -> Kind:
    if template.style in (Style.CONSTANT, Style.NO_DERIVATIVE):
        return UNKNOWN
    return any_number_from(args[0]) if template.aliasing is Aliasing.ALWAYS else ANY_NUMBER


def _aliasing(template: Template, args: tuple[Operand, ...], result: Kind, known: Aliasing | None) -> Aliasing:
    """A scalar has no memory to share. `known` already allows for a source that may be one."""
    declared = known or template.aliasing
    source = args[0].kind if args and isinstance(args[0], Var) else None
    if declared is Aliasing.NEVER or not (source and source.may_be_array and result.may_be_array):
        return Aliasing.NEVER
    return declared if (known or source.array) and result.array else Aliasing.SOMETIMES


def _set_extent(op: Op) -> None:
    target, position = op.target, SHAPE_ARGUMENT.get(op.function)
    if target.kind.ndim == 0 or not op.template:
        return
    if op.template.broadcasts:
        operands = (*op.args, *op.kwargs.values())
        if not any(isinstance(atom, Items) for o in operands for atom in operand_kind(o).present):
            target.extent = frozenset().union(*(extent_of(o) for o in operands if operand_kind(o).may_be_array))
    elif op.function in KEEPS_SHAPE and "shape" not in op.kwargs and 0 < len(op.args) < 4:
        if isinstance(op.args[0], Var) and op.args[0].kind.numeric:
            target.extent = op.args[0].extent
    elif position is not None and position < len(op.args):
        shape = op.args[position]
        if isinstance(shape, Var) and shape.op and shape.op.function is np.shape:
            target.extent = shape.extent
