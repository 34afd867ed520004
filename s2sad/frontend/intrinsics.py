"""Built-in functions that ask about structure or kinds, and so mostly run at compile time.

Each takes the context and the call's arguments. It may give NotImplemented, to leave the call to a template.
"""

from __future__ import annotations

import abc
import functools
import numbers
import operator
from collections.abc import Callable
from itertools import combinations, permutations, product
from typing import Any, cast

import numpy as np

from s2sad.frontend import attributes, iteration, lists, operators, subscripts
from s2sad.frontend.context import Context
from s2sad.frontend.externals import guard, lookup
from s2sad.frontend.instances import MISSING, special_method
from s2sad.frontend.methods import make_dict
from s2sad.frontend.operands import class_of, is_static, materialise, may_vary
from s2sad.frontend.placement import arrays_by_place
from s2sad.frontend.values import Closure, Container, External, Intrinsic, Partial, Range, Super, Value, View, Walk
from s2sad.ir.kinds import BOOL, INT, SCALAR, Atom, Items, Kind, Number, is_device_class, open_tuple
from s2sad.ir.nodes import Var
from s2sad.ir.walk import leaves, map_leaves, operand_kind
from s2sad.points import formulas_for
from s2sad.registry import Aliasing, templates_of
from s2sad.templates import operators as formulas
from s2sad.templates import sequences
from s2sad.templates.special_cases import varies_in_compiled_code


def _query(ctx: Context, function: Any, args: tuple[Value, ...], kind: Kind) -> Value:
    return ctx.emit(function, materialise(ctx, args), kind=kind, template=templates_of(len)[0])


def _len(ctx: Context, value: Value) -> Value:
    if method := special_method(ctx, value, "__len__"):
        return ctx.call(method)
    if isinstance(value, Container) and value.cls in (list, dict):
        return len(ctx.load(value.cell))
    if isinstance(value, External) and type(value.value) in (list, dict):
        guard(ctx, value.text, value.value)
        return len(value.value)
    if isinstance(value, tuple | str):
        return len(value)
    if isinstance(value, View):
        return _len(ctx, value.source)
    return iteration.walk(ctx, value).length if isinstance(value, Range) else lists.length(ctx, materialise(ctx, value))


def _range(ctx: Context, *args: Value) -> Value:
    if not 1 <= len(args) <= 3 or any(type(arg) is float for arg in args) or args[2:] == (0,):
        return NotImplemented
    args = tuple(iteration.python_int(ctx, arg) for arg in args)
    return Range(*{1: (0, *args, 1), 2: (*args, 1), 3: args}[len(args)])


def _list(ctx: Context, iterable: Value = ()) -> Value:
    source = iteration.walk(ctx, iterable)
    if isinstance(source.length, int) and (source.unrolled or source.length <= iteration.MOST_UNROLLED):
        return lists.new_list(ctx, [source.item(i) for i in range(source.length)])
    return ctx.inline(sequences.list_of, Walk(source.length, source.item, unrolled=False))


def _tuple(ctx: Context, iterable: Value = ()) -> Value:
    if type(iterable) is tuple:
        return iterable
    items = _list(ctx, iterable)
    if not isinstance(items, Var):
        return tuple(ctx.load(items.cell))
    if not items.kind.inexact:
        return _query(ctx, tuple, (items,), open_tuple(items.kind))
    if not items.kind.sequence or not items.kind.sequence.items[0].reference:
        ctx.refuse("this makes a tuple of numbers whose length is known only at run time", "Use a list.")
    options: dict[str, Any] = {"template": templates_of(tuple)[0], "aliasing": Aliasing.ALWAYS}
    return ctx.emit(tuple, (items,), kind=open_tuple(items.kind), **options)


def _asarray(ctx: Context, /, *args: Value, **kwargs: Value) -> Value:
    """An array that already has the dtype is itself."""
    if not args or len(args) > 2 or kwargs.keys() - {"dtype"} or not (kind := _numeric_kind(ctx, args[0])):
        return NotImplemented
    dtype = args[1] if args[1:] else kwargs.get("dtype")
    same = dtype is None or (isinstance(dtype, type | np.dtype) and kind.dtype is not None and kind.dtype == dtype)
    return args[0] if same and kind.array and not kind.optional else NotImplemented


def _scalar_type(dtype: type, ctx: Context, /, *args: Value) -> Value:
    """np.float64 and its kin convert an array as np.asarray does."""
    kind = _numeric_kind(ctx, args[0]) if args else None
    if kind is None or kind.ndim == 0:
        return NotImplemented
    converted = ctx.call(np.asarray, args[0], dtype)
    return converted if kind.ndim else subscripts.getitem(ctx, converted, ())


def _python_class(atom: Atom) -> type:
    if isinstance(atom, Number):
        return atom.type if atom.rank == SCALAR else np.ndarray
    return atom.container if isinstance(atom, Items) else atom.type


def _by_class(ctx: Context, value: Value, answer: Callable[[type], Any]) -> Any:
    """The answer, if it is the same for every class that the value can have."""
    if not isinstance(value, Var):
        cls = class_of(value)
        return answer(cls) if cls else MISSING
    answers = {answer(_python_class(atom)) for atom in value.kind.atoms}
    return answers.pop() if len(answers) == 1 and not value.kind.unknown else MISSING


def _isinstance(ctx: Context, value: Value, classes: Value) -> Value:
    if isinstance(value, Var) and value.kind.numeric and any(map(is_device_class, leaves(classes))):
        host, device = arrays_by_place(ctx.assumptions.guards)
        on_gpu = ctx.for_device or device
        if not (host or on_gpu):
            ctx.refuse("this asks for the class of an array before it is known where the arrays are")
        classes = map_leaves(lambda cls: np.ndarray if on_gpu and is_device_class(cls) else cls, classes)
    folds = is_static(classes) and not _asks_the_instance(class_of(value), classes)
    answer = _by_class(ctx, value, lambda cls: issubclass(cls, classes)) if folds else MISSING
    return _query(ctx, isinstance, (value, classes), BOOL) if answer is MISSING else answer


def _asks_the_instance(cls: type | None, classes: Value) -> bool:
    """A proxy reports another `__class__`, and a metaclass may have a test of its own."""
    members = [member for each in leaves(classes) for member in getattr(each, "__args__", [each])]
    tests = [type(each).__instancecheck__ for each in members if isinstance(each, type)]
    poses = cls is not None and any("__class__" in vars(base) for base in cls.__mro__[:-1])
    return poses or any(test not in (type.__instancecheck__, abc.ABCMeta.__instancecheck__) for test in tests)


def _type(ctx: Context, value: Value) -> Value:
    answer = _by_class(ctx, value, lambda cls: cls)
    return NotImplemented if answer is MISSING else answer


def _isscalar(ctx: Context, value: Value) -> Value:
    answer = _by_class(ctx, value, lambda cls: issubclass(cls, numbers.Number | np.generic | str))
    return _query(ctx, np.isscalar, (value,), BOOL) if answer is MISSING else answer


def _callable(ctx: Context, value: Value) -> Value:
    if isinstance(value, Closure | Partial | Intrinsic):
        return True
    answer = _by_class(ctx, value, functools.partial(_instances_have, "__call__"))
    return _query(ctx, callable, (value,), BOOL) if answer is MISSING else answer


def _instances_have(name: str, cls: type) -> bool:
    """`hasattr(cls, name)` would also find what only the class itself has, such as `__call__`."""
    return any(name in vars(base) for base in cls.__mro__)


def _hasattr(ctx: Context, value: Value, name: Value) -> Value:
    if isinstance(value, Var) or not isinstance(name, str):
        answer = _by_class(ctx, value, functools.partial(_instances_have, name)) if isinstance(name, str) else MISSING
        return _query(ctx, hasattr, (value, name), BOOL) if answer is MISSING else answer
    absent = object()
    return attributes.optional_attribute(ctx, value, name, absent) is not absent


def _getattr(ctx: Context, value: Value, name: Value, default: Value = MISSING) -> Value:
    if not isinstance(name, str):
        return NotImplemented
    if default is not MISSING and not isinstance(value, Var):
        return attributes.optional_attribute(ctx, value, name, default)
    present = True if default is MISSING else _hasattr(ctx, value, name)
    if isinstance(present, Var):
        return NotImplemented
    return attributes.get_attribute(ctx, value, name) if present else default


def _setattr(ctx: Context, target: Value, name: Value, value: Value) -> Value:
    return attributes.set_attribute(ctx, target, name, value) if isinstance(name, str) else NotImplemented


def _super(ctx: Context, after: Value = None, receiver: Value = None) -> Value:
    if after is None:
        first = ctx.frame.cell(ctx.frame.first_parameter) or ctx.refuse("super() has no argument to bind to")
        after, receiver = lookup(ctx, ctx.frame.home, "__class__"), ctx.load(first)
    return Super(after, receiver)


def _numeric_kind(ctx: Context, value: Value) -> Kind | None:
    kind = Kind() if isinstance(value, Container | External | tuple) else operand_kind(value)
    return kind if kind.numeric else None


def _ndim(ctx: Context, a: Value) -> Value:
    kind = _numeric_kind(ctx, a)
    if kind is None and (isinstance(a, tuple) or class_of(a) is list):
        return _ndim(ctx, ctx.call(np.array, a))
    return kind.ndim if kind and kind.ndim is not None else _query(ctx, np.ndim, (a,), INT)


def _shape(ctx: Context, a: Value) -> Value:
    kind = _numeric_kind(ctx, a)
    if kind and kind.ndim == 0:
        return ()
    ndim = kind.ndim if kind else None
    shape: Var = _query(ctx, np.shape, (a,), Kind.of(Items(tuple, (INT,) * (ndim or 1), ndim is not None)))
    if kind:
        shape.extent = a.extent
    return shape


def _size(ctx: Context, a: Value, axis: Value = None) -> Value:
    kind = _numeric_kind(ctx, a)
    if axis is not None:
        return subscripts.getitem(ctx, _shape(ctx, a), axis)
    return 1 if kind and kind.ndim == 0 else _query(ctx, np.size, (a,), INT)


def _iscomplexobj(ctx: Context, x: Value) -> Value:
    kind = _numeric_kind(ctx, x)
    if kind and (kind.letters == {"c"} or not kind.may_be_complex):
        return kind.may_be_complex
    return _query(ctx, np.iscomplexobj, (x,), BOOL)


def _result_type(ctx: Context, *operands: Value) -> Value:
    """Folds where each operand has one dtype, with an example standing in for each variable."""
    examples = []
    for operand in operands:
        if isinstance(operand, Var):
            types = {number.type for number in operand.kind.numbers}
            if not operand.kind.numeric or (len(types) > 1 and (len(operands) > 1 or operand.kind.dtype is None)):
                return NotImplemented
            operand = types.pop()(1)
        examples.append(operand)
    return np.result_type(*examples) if is_static(tuple(examples)) else NotImplemented


def _in_place(function: Any, ctx: Context, target: Value, value: Value) -> Value:
    return operators.augmented(ctx, function, target, value)


INTRINSICS: dict[Any, Callable[..., Value]] = {
    len: _len,
    range: _range,
    list: _list,
    tuple: _tuple,
    dict: make_dict,
    slice: lambda ctx, *args: slice(*args),
    zip: iteration.zipped,
    map: iteration.mapped,
    enumerate: iteration.enumerated,
    reversed: iteration.reversed_walk,
    **{f: functools.partial(iteration.index_tuples, f) for f in (product, combinations, permutations)},
    bool: operators.truth,
    isinstance: _isinstance,
    formulas_for: lambda ctx, at: formulas,
    varies_in_compiled_code: lambda ctx, *values: not ctx.oracle and may_vary(ctx, values),
    cast: lambda ctx, typ, val: val,
    type: _type,
    callable: _callable,
    hasattr: _hasattr,
    getattr: _getattr,
    setattr: _setattr,
    super: _super,
    str: lambda ctx, value: attributes.text_of(ctx, str, value),
    repr: lambda ctx, value: attributes.text_of(ctx, repr, value),
    functools.partial: lambda ctx, function, /, *args, **kwargs: Partial(function, args, kwargs, functools.partial),
    operator.getitem: subscripts.getitem,
    operator.setitem: subscripts.setitem,
    operator.contains: operators.contains,
    operator.is_: operators.identical,
    operator.is_not: lambda ctx, a, b: operators.negation(ctx, operators.identical(ctx, a, b)),
    operator.not_: operators.negation,
    np.asarray: _asarray,
    np.asanyarray: _asarray,
    **{t: functools.partial(_scalar_type, t) for t in (np.float32, np.float64, np.complex64, np.complex128)},
    np.ndim: _ndim,
    np.shape: _shape,
    np.size: _size,
    np.isscalar: _isscalar,
    np.iscomplexobj: _iscomplexobj,
    np.isrealobj: lambda ctx, x: operators.negation(ctx, _iscomplexobj(ctx, x)),
    np.result_type: _result_type,
    pow: functools.partial(operators.binary, operator.pow),
    **{f: functools.partial(operators.binary, f) for f in operators.ARITHMETIC | operators.COMPARISONS},
    **{f: functools.partial(_in_place, plain) for f, plain in operators.IN_PLACE.items()},
    **{f: functools.partial(operators.unary, f) for f in operators.UNARY},
}
