"""Gradients with respect to arrays that a function finds for itself."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any

import numpy as np

from s2sad.ir.kinds import is_array


class Grads(MutableMapping[Any, Any]):
    """A gradient for each parameter, looked up by the identity of the array."""

    __array_ufunc__ = None

    def __init__(self, pairs: Iterable[tuple[Any, Any]] = ()) -> None:
        self._pairs = {id(parameter): (parameter, gradient) for parameter, gradient in pairs}

    def __getitem__(self, parameter: Any) -> Any:
        if id(parameter) not in self._pairs:
            raise KeyError("this array is not one of the parameters: a copy or a view of one is another array")
        return self._pairs[id(parameter)][1]

    def __setitem__(self, parameter: Any, gradient: Any) -> None:
        self._pairs[id(parameter)] = parameter, gradient

    def __delitem__(self, parameter: Any) -> None:
        self[parameter]
        del self._pairs[id(parameter)]

    def __iter__(self) -> Iterator[Any]:
        return (parameter for parameter, _ in self._pairs.values())

    def __len__(self) -> int:
        return len(self._pairs)

    def __eq__(self, other: object) -> bool:
        same = isinstance(other, Grads) and self._pairs.keys() == other._pairs.keys()
        return same and all(np.array_equal(self[each], other[each]) for each in self)  # type: ignore[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return Grads, (list(self._pairs.values()),)

    def __repr__(self) -> str:
        return f"<Grads of {', '.join(f'{each.dtype}{list(each.shape)}' for each in self)}>"

    def _each(self, function: Callable[..., Any], *others: Grads) -> Grads:
        if any(other._pairs.keys() != self._pairs.keys() for other in others):
            raise ValueError("these gradients are with respect to different parameters")
        return Grads([(each, np.asarray(function(self[each], *(o[each] for o in others)), like=each)) for each in self])

    def _combined(self, function: Callable[..., Any], other: Any) -> Grads:
        return self._each(function, other) if isinstance(other, Grads) else NotImplemented

    def _scaled(self, function: Callable[..., Any], scalar: Any) -> Grads:
        if not (np.isscalar(scalar) or (is_array(scalar) and not scalar.ndim)):
            return NotImplemented  # type: ignore[no-any-return]
        # A NumPy float64 would widen a float32 gradient.
        weak = scalar.item() if isinstance(scalar, np.generic | np.ndarray) else scalar
        return self._each(lambda gradient: function(gradient, weak))

    def _updated(self, result: Grads) -> Grads:
        return result if result is NotImplemented else self

    def __pos__(self) -> Grads:
        return self._each(operator.pos)

    def __neg__(self) -> Grads:
        return self._each(operator.neg)

    def __add__(self, other: Grads) -> Grads:
        return self._combined(operator.add, other)

    def __sub__(self, other: Grads) -> Grads:
        return self._combined(operator.sub, other)

    def __mul__(self, scalar: complex) -> Grads:
        return self._scaled(operator.mul, scalar)

    __rmul__ = __mul__

    def __truediv__(self, scalar: complex) -> Grads:
        return self._scaled(operator.truediv, scalar)

    def __iadd__(self, other: Grads) -> Grads:
        return self._updated(self._combined(operator.iadd, other))

    def __isub__(self, other: Grads) -> Grads:
        return self._updated(self._combined(operator.isub, other))

    def __imul__(self, scalar: complex) -> Grads:
        return self._updated(self._scaled(operator.imul, scalar))

    def __itruediv__(self, scalar: complex) -> Grads:
        return self._updated(self._scaled(operator.itruediv, scalar))


def gradients(thunk: Callable[[], Any], params: Iterable[Any]) -> Grads:
    """The gradient of `thunk()` with respect to arrays that it reaches through closures, globals or attributes."""
    from s2sad.general.entry import in_place

    given = [params] if is_array(params) else params.values() if isinstance(params, dict) else params
    arrays: list[Any] = list({id(each): each for each in given}.values())
    for i, each in enumerate(arrays):
        if not (is_array(each) and each.dtype.kind in "fc"):
            what = f"an array of {each.dtype}" if is_array(each) else f"a {type(each).__name__}"
            raise TypeError(
                f"a parameter is known by its memory, so it must be a float or complex array: {i} is {what}"
            )
    return Grads(zip(arrays, in_place(thunk, arrays).run()[1], strict=True))
