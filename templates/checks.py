"""What generated code checks at run time."""

import sys
from collections.abc import Sized
from typing import Any

import numpy as np

from s2sad.registry import Aliasing, constant, helper, view
from s2sad.templates import Array


class NotDifferentiable(TypeError):
    """These values take the function where its derivative code cannot follow."""


@helper
def kind_of(value: Any) -> str:
    if type(value).__name__ in ("ndarray", "memmap"):
        return f"{value.dtype}[{','.join(':' * value.ndim)}]" + " on a GPU" * (type(value).__module__ == "cupy")
    if isinstance(value, list | tuple | dict):
        return f"{type(value).__name__} of {list(value) if isinstance(value, dict) else len(value)}"
    return repr(value) if value is None or isinstance(value, str | bool) else type(value).__name__


@helper
def expect(name: str, value: Any, *kinds: str) -> None:
    kind = kind_of(value)
    dtype, array, rest = kind.partition("[")
    numeric, place = array and dtype.startswith(("bool", "int", "uint", "float", "comp")), rest.partition("]")[2]
    of_any_rank = (f"{dtype}[...]{place}", f"array{place}") if numeric else ()
    if kind not in kinds and set(of_any_rank).isdisjoint(kinds):
        advice = ": emit it with --target cuda" if "GPU" in place and "GPU" not in "".join(kinds) else ""
        raise TypeError(f"{name} is {kind}, but this code was generated for {' or '.join(kinds)}{advice}")


@helper
def expect_each(name: str, items: Any, *kinds: str) -> None:
    if not isinstance(items, list | tuple):
        raise TypeError(f"{name} is {kind_of(items)}, but this code was generated for a list")
    for i, value in enumerate(items):
        expect(f"{name}[{i}]", value, *kinds)


@helper
def is_number(value: Any) -> bool:
    if type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic):
        return value.dtype.kind in "biufc"
    return isinstance(value, int | float | complex)


@helper
def expect_number(name: str, value: Any, anywhere: bool = False) -> None:
    if not (is_number(value) or (anywhere and type(value).__module__ == "cupy")):
        advice = ": emit it with --target cuda" * (type(value).__module__ == "cupy")
        raise TypeError(f"{name} is a {kind_of(value)}, but this code was generated for a number or an array{advice}")


@helper
def expect_unchanged(name: str, value: Any, kind: str) -> None:
    if kind_of(value) != kind:
        raise NotDifferentiable(f"{name} changed from {kind} to {kind_of(value)} while the function ran")


@helper
def namespace(*values: Any) -> Any:
    """CuPy if one of the values is on a GPU, and otherwise NumPy."""
    return sys.modules["cupy"] if any(type(value).__module__ == "cupy" for value in values) else np


@helper
def common_namespace(values: dict[str, Any]) -> Any:
    """CuPy if the arrays are on a GPU, and otherwise NumPy."""
    names = {type(value).__module__: name for name, value in values.items() if type(value).__name__ == "ndarray"}
    if "cupy" in names and "numpy" in names:
        raise TypeError(f"{names['numpy']} is a NumPy array, but {names['cupy']} is on a GPU")
    return sys.modules["cupy"] if "cupy" in names else np


@helper
def as_array(value: Any) -> Array:
    if not is_number(value) or (isinstance(value, float) and type(value) not in (float, np.float64)):
        raise NotDifferentiable(f"a derivative meets a {type(value).__name__}, which is not a plain number or array")
    return value


@helper
def as_number(value: Any) -> Array:
    return as_array(np.array(value) if isinstance(value, list | tuple | range) else value)


@view(as_array)
@view(as_number, aliasing=Aliasing.SOMETIMES)
def checked(value: Any, *, dy: Array) -> Array:
    return dy


@helper
def as_sequence(value: Any) -> Any:
    if not isinstance(value, Sized):
        raise NotDifferentiable(f"this loops over a {type(value).__name__}, whose length is not known")
    return value if isinstance(value, list | tuple | range | np.ndarray) else list(value)  # type: ignore[call-overload]


@helper
def check_count(count: int, wanted: int) -> None:
    if count != wanted:
        problem = "too many" if count > wanted else "not enough"
        raise ValueError(f"{problem} values to unpack (expected {wanted}, got {count})")


@helper
def check_same_lengths(*lengths: int) -> None:
    if len(set(lengths)) > 1:
        raise ValueError(f"zip() arguments have different lengths: {lengths}")


@helper
def check_casting(result: Array, target: Array) -> None:
    dtype = np.result_type(result, target)
    if not np.can_cast(dtype, target.dtype, "same_kind"):
        raise TypeError(f"Cannot cast from {dtype!r} to {target.dtype!r} with casting rule 'same_kind'")


@helper
def check_inexact(value: Array) -> None:
    if np.result_type(value).kind not in "fc":
        raise NotDifferentiable("a derivative is stored as integers, in code that was generated for any dtype")


@helper
def check_separate(name: str, written: Any, others: dict[str, Any]) -> None:
    for other_name, other in others.items():
        for mine in written if isinstance(written, list | tuple) else [written]:
            for theirs in other if isinstance(other, list | tuple) else [other]:
                is_near = namespace(mine) is namespace(theirs) and np.may_share_memory(mine, theirs)
                if is_near and np.shares_memory(mine, theirs):
                    raise NotDifferentiable(f"the function writes {name}, which shares memory with {other_name}")


@helper
def check_assignment(a: Array, index: Any, value: Array) -> None:
    target = a[index]
    if np.ndim(target) == np.ndim(value) == 1 and target.strides != value.strides and np.shares_memory(target, value):
        before = target.copy()
        expected = np.broadcast_to(value, target.shape).copy()
        target[...] = value
        as_if_copied = np.array_equal(target, expected, equal_nan=True)
        target[...] = before
        if not as_if_copied:
            raise NotDifferentiable("NumPy reads back its own writes in this overlapping assignment: assign a copy")


@helper
def check_real_scalar(value: Any) -> None:
    if not (is_number(value) or type(value).__module__ == "cupy") or np.ndim(value) or np.iscomplexobj(value):
        raise TypeError(f"a gradient needs a real scalar output, not {kind_of(value)}: use vjp or jvp for others")


@helper
def check_structure(name: str, direction: Any, count: int) -> None:
    if not isinstance(direction, Sized) or len(direction) != count:
        raise ValueError(f"{name} must have {count} items, like its primal")


@helper
def check_unwritten(copy: Array, original: Array, name: str) -> None:
    if is_number(copy) and not np.array_equal(copy, original, equal_nan=True):
        raise NotDifferentiable(f"{name} or its rule writes an argument")


CHECKS = {check_count, check_same_lengths, check_casting, check_inexact, check_real_scalar, check_unwritten}
CHECKS |= {check_assignment}
constant(*CHECKS, example=lambda *args: None)
