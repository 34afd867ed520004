"""How the Python part of a native module calls its kernels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import njit, types
from numba.core.errors import NumbaError, TypingError
from numba.experimental import structref

from s2sad.native.runtime.sizes import LengthsDiffer

not_compilable: dict[Any, Exception] = {}


class Stretched(ValueError):
    """A kernel failed, perhaps because it was not planned for the axes of length 1 that it was given.

    `thin` is the set of such axes to plan for instead: (kernel, position of the argument, axis).
    """

    thin: frozenset[tuple[str, int, int]]


def launch(kernel: Any, *arguments: Any) -> Any:
    try:
        return kernel(*arguments)
    except LengthsDiffer as error:
        name, failure = kernel.__name__, Stretched(*error.args)
        others = [each for each in kernel.py_func.__globals__.get("THIN_AXES", ()) if each[0] != name]
        shapes = [each.shape if isinstance(each, np.ndarray) else () for each in arguments]
        found = [(name, i, axis) for i, shape in enumerate(shapes) for axis, length in enumerate(shape) if length == 1]
        failure.thin = frozenset(others + found)
        raise failure from None
    except Exception as error:
        if _is_compile_error(kernel, error):
            raise NotImplementedError(*error.args) from error
        raise


def _is_compile_error(kernel: Any, error: Exception) -> bool:
    """Not all of Numba's failures are NumbaErrors."""
    return isinstance(error, NumbaError) or not (kernel.signatures or _is_cache_miss(error))


def _is_cache_miss(error: Exception) -> bool:
    return type(error).__name__ == "CacheMiss"


def can_try(kernel: Any, *states: Any) -> bool:
    """A state that NumPy code made, in place of a kernel, is a list that no kernel can read."""
    return kernel not in not_compilable and list not in map(type, states)


def note_failure(kernel: Any, error: Exception) -> None:
    if _is_cache_miss(error):
        raise error
    if _is_compile_error(kernel, error):
        not_compilable[kernel] = error


@structref.register
class StateType(types.StructRef):  # type: ignore[misc]
    def preprocess_fields(self, fields: Any) -> Any:
        """Numba asks again once it knows what the lists hold."""
        if not all(map(_is_settled, (kind for _, kind in fields))):
            raise TypingError("the type of a list is not known yet")
        return fields


def _is_settled(kind: Any) -> bool:
    return all(map(_is_settled, kind)) if isinstance(kind, types.BaseTuple) else bool(kind.is_precise())


class State(structref.StructRefProxy):  # type: ignore[misc]
    """What one kernel leaves for another, which Python can hold without converting the stacks inside it."""


structref.define_proxy(State, StateType, ["values"])


@njit  # type: ignore[untyped-decorator]
def _values(state: Any) -> Any:
    return state.values


def holding(values: tuple[Any, ...]) -> list[Any]:
    return list(values)


def held_by(state: Any) -> Any:
    return state if type(state) is list else _values(state)
