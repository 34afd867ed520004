"""Python's operators, on numbers, containers and objects."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from s2sad.frontend import lists
from s2sad.frontend.context import Context
from s2sad.frontend.externals import check, has_key
from s2sad.frontend.instances import is_template_class, special_method
from s2sad.frontend.opaque import no_rule, read_only_call, unknown_call
from s2sad.frontend.operands import class_of, entries_of, is_static, items_of, materialise, may_vary, new_dict, shown_by
from s2sad.frontend.primitives import apply, as_number
from s2sad.frontend.sealing import is_for_device
from s2sad.frontend.subscripts import array_index, getitem, may_repeat, setitem, write_array
from s2sad.frontend.values import Container, External, Partial, Range, Value, View
from s2sad.ir.kinds import BOOL, NONE, PYTHON_NUMBERS, SCALAR, TEXT, UNKNOWN, Items, Kind, open_tuple
from s2sad.ir.nodes import Effect, Var
from s2sad.ir.walk import operand_kind, ops
from s2sad.registry import Function, templates_of
from s2sad.templates import checks, powers, sequences, syntax

MIRRORED: dict[Any, Any] = {operator.lt: operator.gt, operator.le: operator.ge, operator.eq: operator.eq}
MIRRORED |= {operator.gt: operator.lt, operator.ge: operator.le, operator.ne: operator.ne}
COMPARISONS = set(MIRRORED)
ARITHMETIC = {operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod}
ARITHMETIC |= {operator.pow, operator.matmul, operator.and_, operator.or_, operator.xor}
ARITHMETIC |= {operator.lshift, operator.rshift}
IN_PLACE = {getattr(operator, f"i{function.__name__.strip('_')}"): function for function in ARITHMETIC}
UNARY: set[Function] = {operator.neg, operator.pos, operator.invert, abs}
ACCUMULATE = {operator.add: syntax.increment, operator.sub: syntax.decrement}
_SCALARS_COMPARE_TO_BOOL = type(np.float64(0) < type("Probe", (), {"__gt__": lambda *_: 0.5})()) is np.bool_


def _dunder(function: Function, prefix: str = "") -> str:
    return f"__{prefix}{function.__name__.strip('_')}__"


def _is_number(value: Value) -> bool:
    return not isinstance(value, (Container, External, tuple)) and operand_kind(value).numeric


def _is_text(value: Value) -> bool:
    return isinstance(value, str) or (isinstance(value, Var) and value.kind.present == TEXT.present)


def _test(ctx: Context, function: Function, *args: Value) -> Var:
    """An operation that gives a bool, whatever it is given."""
    effect = Effect.NONE if all(map(_is_number, args)) or function is operator.is_ else Effect.ORDERED
    copied: list[Container] = []
    operands = materialise(ctx, args, keep=copied.append)
    objects = [each for each in copied if each.cls not in (list, dict)]
    if len({id(each.cell) for each in objects}) < len(objects) or (objects[1:] and any(o.copied for o in objects)):
        ctx.refuse("this compares an object with itself, and compiled code keeps no identity for it")
    result: Var = ctx.emit(function, operands, kind=BOOL, template=templates_of(len)[0], effect=effect)
    return result


def truth(ctx: Context, value: Value = False) -> bool | Var:
    if isinstance(value, Var):
        items = value.kind.sequence
        if items and not value.kind.optional:
            return truth(ctx, ctx.call(operator.gt, lists.length(ctx, value), 0))
        return value if value.kind == BOOL else False if value.kind == NONE else _test(ctx, bool, value)
    if method := special_method(ctx, value, "__bool__") or special_method(ctx, value, "__len__"):
        return truth(ctx, ctx.call(method))
    if isinstance(value, Range) and value.consumed:
        return True
    if isinstance(value, Range | View) or class_of(value) in (list, dict, tuple):
        return truth(ctx, ctx.call(len, value))
    if isinstance(value, External) and (hasattr(value.value, "__len__") or hasattr(value.value, "__bool__")):
        return _test(ctx, bool, value)
    return bool(value)


def negation(ctx: Context, value: Value) -> bool | Var:
    test = truth(ctx, value)
    return _test(ctx, operator.not_, test) if isinstance(test, Var) else not test


def identical(ctx: Context, a: Value, b: Value) -> bool | Var:
    if isinstance(a, Container) and isinstance(b, Container) and a.cls is b.cls and a.copied and b.copied:
        ctx.build_at_run_time(a.sites | b.sites)
        ctx.refuse(f"compiled code keeps no identity for a {a.cls.__name__} that a branch or loop chose")
    if a is b:
        return True
    if _may_be_rebuilt(a, b):
        ctx.refuse(f"compiled code keeps no identity for this {class_of(a).__name__}")  # type: ignore[union-attr]
    if isinstance(a, External) and isinstance(b, External):
        same = a.value is b.value
        check(ctx, f"({a.text} is {b.text}) is {same}")
        return same
    for var, other in ((a, b), (b, a)):
        if isinstance(var, Var):
            alike = var.kind.atoms & operand_kind(other).atoms or _containers(var) & _containers(other)
            shared = var.kind.unknown or operand_kind(other).unknown or alike
            if not shared or isinstance(other, Container) or (not var.kind.unknown and operand_kind(other).unknown):
                return isinstance(other, Var) and other.kind.unknown and _test(ctx, operator.is_, a, b)
            return _test(ctx, operator.is_, a, b)
    return False


def _containers(value: Value) -> set[type]:
    """Two kinds of list may differ in their items or their origins, and still describe one list."""
    return {atom.container for atom in value.kind.atoms if isinstance(atom, Items)} if isinstance(value, Var) else set()


def _may_be_rebuilt(a: Value, b: Value) -> bool:
    """A tuple, slice or partial is made anew each time that it is read from outside or merged."""
    if class_of(a) is not class_of(b) or type(a) is not type(b):
        return False
    if isinstance(a, tuple):
        return len(a) == len(b) and not (is_static((a, b)) and a != b)
    return isinstance(a, slice | Partial)


def contains(ctx: Context, container: Value, member: Value) -> bool | Var:
    if method := special_method(ctx, container, "__contains__"):
        return truth(ctx, ctx.call(method, member))
    if isinstance(container, View):
        container = container.source if container.name == "keys" else shown_by(ctx, container)
    if isinstance(container, External) and type(container.value) is dict and is_static(member):
        return has_key(ctx, container, member)
    entries = entries_of(ctx, container)
    items = items_of(ctx, container) if entries is None else tuple(entries)
    known = container if items is None else items
    return member in known if is_static((known, member)) else _test(ctx, operator.contains, known, member)


def unary(function: Function, ctx: Context, value: Value) -> Value:
    if method := special_method(ctx, value, _dunder(function)):
        return ctx.call(method)
    if _is_sequence(value) and not ctx.in_template:
        ctx.throw(TypeError, f"bad operand type for {function.__name__}: a list or a tuple")
    return apply(ctx, function, (value,), {})


def binary(function: Function, ctx: Context, a: Value, b: Value) -> Value:
    if not (_is_number(a) and _is_number(b)):
        result = _on_objects(ctx, function, a, b)
        if result is not NotImplemented:
            return result
        a, b = _no_list(ctx, function, a, b), _no_list(ctx, function, b, a)
        a, b = _beside_device_array(ctx, a, b), _beside_device_array(ctx, b, a)
    if function is operator.pow and _may_turn_complex(a, b):
        function = powers.real_power
    return apply(ctx, function, (a, b), {})


def _no_list(ctx: Context, function: Function, value: Value, other: Value) -> Value:
    """An unknown object is taken for an array, even if it is a list. That is wrong where the list would grow."""
    if not (isinstance(value, Var) and value.kind.unknown and may_vary(ctx, (value, other))):
        return value
    counts = _is_number(other) and any(n.rank == SCALAR and not n.inexact for n in operand_kind(other).numbers)
    grows = (counts and function is operator.mul) if _is_number(other) else function in (operator.add, operator.mul)
    return as_number(ctx, value, checks.as_array) if grows else value


def _beside_device_array(ctx: Context, value: Value, other: Value) -> Value:
    """CuPy's operators take no lists."""
    is_list = class_of(value) in (list, tuple)
    meets_array = isinstance(other, Var) and other.kind.array and is_for_device(ctx)
    return ctx.call(np.array, value) if is_list and meets_array else value


def _may_turn_complex(base: Value, exponent: Value) -> bool:
    """Python, unlike NumPy, gives a complex number for a fractional power of a negative one."""
    kinds = operand_kind(base), operand_kind(exponent)
    if not all(kind.numeric and kind.may_be_python for kind in kinds) or any(k.may_be_complex for k in kinds):
        return False
    whole = kinds[1].letters.isdisjoint("f") or (is_static(exponent) and float(exponent).is_integer())
    return not whole and not (is_static(base) and (base >= 0 or is_static(exponent)))


def _on_objects(ctx: Context, function: Function, a: Value, b: Value) -> Value:
    if isinstance(a, View) or isinstance(b, View):
        return _on_views(ctx, function, a, b)
    reflected = _dunder(MIRRORED[function]) if function in MIRRORED else _dunder(function, "r")
    attempts = [(a, b, _dunder(function), False), (b, a, reflected, True)]
    for receiver, other, name, is_right in reversed(attempts) if _overrides(b, a, reflected) else attempts:
        method = special_method(ctx, receiver, name)
        if method and is_right:
            _require_deferral(ctx, other, class_of(receiver))
        if method and (result := _answer(ctx, method, other)) is not NotImplemented:
            is_numpys = is_right and _is_number(other) and not operand_kind(other).may_be_python
            if is_numpys and function in COMPARISONS and numpy_keeps_only_truth(class_of(receiver)):
                return ctx.call(np.bool_, truth(ctx, result))
            return result
    if is_static((a, b)):
        try:
            return function(a, b)
        except (ArithmeticError, TypeError) as error:
            ctx.throw(type(error), str(error))
    if _is_text(a) or _is_text(b):
        if function in COMPARISONS:
            return _compare_text(ctx, function, a, b)
        number = next((side for side in (a, b) if _is_number(side)), None)
        formats = function is operator.mod and _is_text(a)
        if (
            number is not None
            and not formats
            and not (function is operator.mul and "i" in operand_kind(number).letters)
        ):
            text = a if _is_text(a) else b
            ctx.throw(TypeError, f"a string{f' ({text!r})' * isinstance(text, str)} is used where a number is needed")
        return read_only_call(ctx, function, (a, b), "text that is read back as a number", TEXT)
    if function in (operator.eq, operator.ne) and (a is None or b is None):
        same = identical(ctx, a, b)
        if not any(operand_kind(side).may_be_array for side in (a, b)):
            return same if function is operator.eq else negation(ctx, same)
    if function is operator.or_ and class_of(a) is class_of(b) is dict:
        first, second = entries_of(ctx, a), entries_of(ctx, b)
        if first is None or second is None:
            ctx.refuse("this dict has keys that are not constants")
        return new_dict(first | second)
    return _on_sequences(ctx, function, lists.unpacked(ctx, a), lists.unpacked(ctx, b))


def _answer(ctx: Context, method: Value, other: Value) -> Value:
    """What an operator's method gives. One that declines gives the NotImplemented of the builtins."""
    result = ctx.call(method, other)
    return NotImplemented if isinstance(result, External) and result.value is NotImplemented else result


def _on_views(ctx: Context, function: Function, a: Value, b: Value) -> Value:
    """The keys of a dict compare as a set does."""
    sets = all(s.name == "keys" if isinstance(s, View) else isinstance(s, set | frozenset) for s in (a, b))
    if not (sets and function in COMPARISONS):
        ctx.refuse("this operator is not compiled for a view of a dict")
    return function(*(set(shown_by(ctx, s)) if isinstance(s, View) else s for s in (a, b)))


def _overrides(right: Value, left: Value, reflected: str) -> bool:
    """Python asks the right operand first if it is of a subclass with a reflected method of its own."""
    child, parent = class_of(right), class_of(left)
    if child is None or parent is None or not issubclass(child, parent):
        return False
    return getattr(child, reflected, None) is not getattr(parent, reflected, None)


def numpy_defers_to(operand: Any, *, scalar: bool) -> bool:
    """Whether NumPy leaves an operator to this right operand, or its class, instead of making an array of it."""
    if getattr(operand, "__array_ufunc__", np.ndarray.__array_ufunc__) is not np.ndarray.__array_ufunc__:
        return True
    priority = getattr(operand, "__array_priority__", None)
    if isinstance(priority, int | float):
        return scalar or priority > 0
    converts = hasattr(operand, "__array__") or (hasattr(operand, "__len__") and hasattr(operand, "__getitem__"))
    return scalar and not converts


def numpy_keeps_only_truth(cls: type | None) -> bool:
    """Whether a NumPy scalar makes a bool of what this class's comparison gives, as in the oldest versions."""
    return _SCALARS_COMPARE_TO_BOOL and not numpy_defers_to(cls, scalar=False)


def _require_deferral(ctx: Context, left: Value, cls: type | None) -> None:
    if cls is None or is_template_class(cls) or not _is_number(left):
        return
    numbers = [number for number in operand_kind(left).numbers if number.type not in PYTHON_NUMBERS]
    if not all(numpy_defers_to(cls, scalar=number.rank == SCALAR) for number in numbers):
        ctx.refuse(f"NumPy makes an array of this {cls.__name__}, and does not call its method")


def _compare_text(ctx: Context, function: Function, a: Value, b: Value) -> Value:
    for side in (a, b):
        if isinstance(side, Var) and side.kind.numeric and side.kind.ndim is None:
            ctx.refuse("this compares text with an argument that was taken for a number")
    return _test(ctx, function, a, b)


def _is_sequence(value: Value) -> bool:
    cls = class_of(value)
    return cls is not None and issubclass(cls, list | tuple)


def _is_count(value: Value) -> bool:
    if not _is_number(value):
        return False
    return all(n.rank == SCALAR and (n.type is bool or n.dtype.kind in "iu") for n in operand_kind(value).numbers)


def _require_conversion(ctx: Context, function: Function, sequence: Value, other: Value) -> None:
    """Only NumPy makes an array of a list beside it, and its scalars do not for `*`."""
    if _is_number(other):
        kind = operand_kind(other)
        converts = kind.may_be_array or not (kind.may_be_python or function is operator.mul)
    else:
        converts = not (_is_sequence(other) or may_vary(ctx, sequence))
    if not converts:
        ctx.refuse("this operator may act on a list or a tuple as a whole", "Make an array of it.")


def _on_sequences(ctx: Context, function: Function, a: Value, b: Value) -> Value:
    if function is operator.mul and _is_sequence(b) and not _is_sequence(a):
        a, b = (b, a) if _is_count(a) else (a, b)
    joins = function is operator.add and _is_sequence(a) and _is_sequence(b)
    if joins and (class_of(a) is list) != (class_of(b) is list) and not ctx.in_template:
        ctx.refuse("this adds a list and a tuple")
    repeats = function is operator.mul and _is_sequence(a) and _is_count(b)
    if function in COMPARISONS and _is_sequence(a) and _is_sequence(b):
        return _test(ctx, function, a, b)
    if not (joins or repeats):
        for sequence, other in ((a, b), (b, a)):
            if _is_sequence(sequence) and function in ARITHMETIC and not ctx.in_template:
                _require_conversion(ctx, function, sequence, other)
        return NotImplemented
    first, second = items_of(ctx, a), items_of(ctx, b) if joins else b
    if first is not None and second is not None and not isinstance(second, Var):
        items = function(first, second)
        return lists.new_list(ctx, items) if class_of(a) is list else items
    if class_of(a) is not list:
        kind = operand_kind(materialise(ctx, a)) | operand_kind(materialise(ctx, b if joins else a))
        return read_only_call(ctx, function, (a, b), "a tuple of unknown length", open_tuple(kind))
    return ctx.inline(sequences.joined if joins else sequences.repeated, a, b)


def augmented(ctx: Context, function: Function, target: Value, value: Value) -> Value:
    """`target op= value`: what the name is bound to afterwards."""
    if method := special_method(ctx, target, _dunder(function, "i")):
        result = _answer(ctx, method, value)
        return binary(function, ctx, target, value) if result is NotImplemented else result
    if class_of(target) is list and function is operator.add:
        # Python asks the right operand to add before it asks a list to grow.
        if _is_number(value):
            return binary(function, ctx, target, value)
        if hasattr(class_of(value), "__radd__") or (isinstance(value, Var) and not value.kind.sequence):
            ctx.refuse("this may add an array to a list, and not extend it", "Use its method extend.")
        ctx.call(sequences.extend, target, value)
        return target
    if class_of(target) in (list, dict) or isinstance(target, frozenset):
        ctx.refuse(f"this operator changes a {class_of(target).__name__} in place")  # type: ignore[union-attr]
    if isinstance(target, External) or (isinstance(target, Var) and target.kind.unknown):
        if isinstance(target, External) or not may_vary(ctx, (target, value)):
            ctx.refuse_borrowed(target)
            in_place = getattr(operator, _dunder(function, "i"))
            return unknown_call(ctx, in_place, (target, value), {}, no_rule(ctx, "changing this object in place"))
        target = as_number(ctx, target, checks.as_array)
    if not (isinstance(target, Var) and target.kind.may_be_array):
        return binary(function, ctx, target, value)
    if target.kind.array and function in ACCUMULATE:
        write_array(ctx, ACCUMULATE[function], target, ..., value)
        return target
    result = _checked(ctx, target, binary(function, ctx, target, value))
    if target.kind.array:
        write_array(ctx, syntax.store, target, ..., result)
        return target
    return apply(ctx, syntax.updated, (result, target), {})


def _checked(ctx: Context, target: Value, result: Value) -> Value:
    """NumPy refuses to round or to drop an imaginary part in an operation in place; plain assignment does not."""
    kinds: tuple[Kind, Kind] = operand_kind(target), operand_kind(result)
    if kinds[1] == UNKNOWN:
        result = as_number(ctx, result)
    arrays = [number.dtype for number in kinds[0].numbers if number.rank >= 0]
    casts = (np.can_cast(n.dtype, dtype, "same_kind") for n in operand_kind(result).numbers for dtype in arrays)
    if kinds[0].array and not all(casts):
        ctx.call(checks.check_casting, result, target)
    return result


def augmented_item(ctx: Context, function: Function, container: Value, index: Value, value: Any) -> None:
    """`container[index] op= value()`."""
    is_array = isinstance(container, Var) and container.kind.numeric
    current = getitem(ctx, container, index)
    mark = len(ctx.region.block)
    right = value()
    if not is_array:
        updated = augmented(ctx, function, current, right)
        holds_it = isinstance(container, External) and type(container.value) in (list, dict) and updated is current
        unchanged = holds_it and any(each is current for each in ctx.assumptions.read_at_entry.values())
        return None if unchanged else setitem(ctx, container, index, updated)
    operand = array_index(ctx, index)
    undisturbed = all(op.effect < Effect.WRITES for op in ops(ctx.region.block[mark:]))
    if function in ACCUMULATE and undisturbed and not may_repeat(operand):
        current.op.effect = Effect.NONE
        return write_array(ctx, ACCUMULATE[function], container, operand, right)
    return setitem(ctx, container, index, _checked(ctx, current, binary(function, ctx, current, right)))
