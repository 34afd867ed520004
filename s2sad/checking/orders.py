"""check_grads: the comparison with finite differences, for a function and then for its gradient."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from s2sad.api.operators import grad
from s2sad.request import Argnums
from s2sad.signatures import places_of
from s2sad.trees import leaves_of

Function = Callable[..., Any]


def check_grads(
    f: Function, args: Sequence[Any], order: int = 2, argnums: Argnums | None = None, **options: Any
) -> None:
    """Raise AssertionError unless both modes agree with finite differences at `args`, up to this order.

    By default every argument that holds floats or complex numbers is checked. The options are those of `grad`.
    """
    from s2sad.checking.differences import Comparison, Example, is_differentiable

    if not isinstance(args, tuple | list):
        raise TypeError("check_grads takes the arguments as a tuple, with one item for each")
    if not isinstance(order, int) or order < 1:
        raise ValueError(f"order must be a whole number from 1 up, not {order!r}")
    names = _names(f, len(args))
    wrt = tuple(i for i, arg in enumerate(args) if is_differentiable(arg))
    if argnums is not None:
        places, _ = places_of(f, argnums if isinstance(argnums, tuple) else (argnums,), len(args), ())
        if missing := [place for place in places if isinstance(place, str)]:
            raise ValueError(f"argnums selects {missing[0]!r}, which is not among the arguments")
        wrt = tuple(map(int, places))
    checked = _without_aux(f) if options.pop("has_aux", False) else f
    for level in range(1, order + 1):
        comparison = Comparison(Example(checked, names, tuple(args), wrt), options, seed=level)
        if findings := [row.finding() for row in comparison.rows() if row.verdict != "ok"]:
            title = getattr(f, "__name__", type(f).__name__)
            heading = f"the derivative of order {level} of {title} fails its check:"
            raise AssertionError("\n  ".join([heading, *findings]))
        checked = grad(_weighted(checked, leaves_of(comparison.cotangent)), wrt, **options)


def _names(f: Function, count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(f).parameters.values())
    except ValueError:  # as for many functions that are written in C
        parameters = []
    named = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return [*named[:count], *(f"args[{i}]" for i in range(len(named), count))]


def _without_aux(f: Function) -> Function:
    return lambda *args: f(*args)[0]


def _weighted(f: Function, weights: tuple[Any, ...]) -> Function:
    def total(*args: Any) -> Any:
        outputs = leaves_of(f(*args))
        return sum([np.sum(np.real(np.conj(weights[i]) * outputs[i])) for i in range(len(weights))])

    return total
