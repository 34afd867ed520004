"""Comparing both modes of a derivative with finite differences.

An output that is not a real scalar is first reduced to one, with fixed random weights. Differences are taken in double
precision, along single entries and along one direction that moves every entry.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.api.operators import jvp, vjp
from s2sad.cache.keys import outline
from s2sad.ir.kinds import is_number
from s2sad.trees import parts_of, rebuilt

Array = np.ndarray[Any, Any]
Keys = tuple[Any, ...]
"""The subscripts that lead to a leaf."""
MOST_ENTRIES = 50
STEPS = (1e-3, 1e-5, 1e-7)
"""Relative to each entry. The later ones serve where a kink is near, or the function bends sharply."""
ROUNDING = 1e-15
LOOSEST = 1e-3
"""Differences that are less certain than this confirm nothing."""
EVERYWHERE = "all entries"
VERDICTS = ("ok", "UNSURE", "MISMATCH")


class Incomparable(ValueError):
    """Finite differences of this function, at these arguments, mean nothing."""


@dataclass(frozen=True)
class Example:
    function: Callable[..., Any]
    names: list[str]
    args: tuple[Any, ...]
    wrt: tuple[int, ...]

    def plainly(self, args: tuple[Any, ...]) -> Any:
        """The function may write its arguments, so it gets copies."""
        return self.function(*copy.deepcopy(args))


@dataclass(frozen=True)
class Row:
    argument: str
    kind: str
    mode: str
    where: str
    derivative: float
    differences: float
    gap: float
    verdict: str

    def cells(self) -> list[str]:
        numbers = [f"{self.derivative:.9g}", f"{self.differences:.9g}", f"{self.gap:.1e}"]
        return [self.argument, self.kind, self.mode, self.where, *numbers, self.verdict]

    def finding(self) -> str:
        place = self.argument + (self.where if self.where.startswith(("[", ".")) else f" ({self.where})")
        doubt = ", and do not settle, as at a kink or a pole" if self.verdict == "UNSURE" else ""
        return f"{place}: {self.mode} mode gives {self.derivative:.9g}, differences give {self.differences:.9g}{doubt}"


class Comparison:
    @np.errstate(all="ignore")
    def __init__(self, example: Example, options: dict[str, Any], seed: int) -> None:
        self.example, self.options, self.random = example, options, np.random.default_rng([seed, 1])
        self.args = tuple(_promoted(arg) if i in example.wrt else arg for i, arg in enumerate(example.args))
        self.precise = _mapped(lambda _, leaf: _double(leaf), self.args, keep=True)
        value = example.plainly(self.args)
        if not is_differentiable(value):
            raise Incomparable(f"the function returns {outline(value)}, which holds no float or complex number")
        if not np.array_equal(_flat(value), _flat(example.plainly(self.args)), equal_nan=True):
            raise Incomparable("the function gives another value at each call, so differences of it mean nothing")
        single = any(np.finfo(np.result_type(leaf)).bits < 64 for _, leaf in _leaves((self.args, value)))
        self.tolerance, self.noise = (1e-3, 1e-5) if single else (1e-6, 1e-9)
        """A derivative that is zero because terms cancel comes out as rounding errors, which are below the noise."""
        scalar = is_number(value) and np.ndim(value) == 0 and not np.iscomplexobj(value)
        cotangent = _mapped(lambda _, leaf: _like(leaf, 1.0 if scalar else self._direction(leaf)), value)
        self.weights, self.size = _flat(cotangent), float(np.abs(_flat(cotangent)) @ np.abs(_flat(value)))
        self.cotangent = cotangent
        self.inputs = [each for each in _leaves(self.args) if each[0][0] in example.wrt and np.size(each[1])]
        if not self.inputs:
            raise Incomparable("the differentiated arguments hold no float or complex number")
        gradients = vjp(example.function, *self.args, argnums=example.wrt, **options)[1](cotangent)
        self.gradients = dict(_leaves(dict(zip(example.wrt, gradients, strict=True))))

    @np.errstate(all="ignore")
    def rows(self) -> list[Row]:
        """For each number or array in the arguments: its worst entry in reverse mode, and forward mode."""
        return [row for keys, leaf in self.inputs for row in self._rows(keys, leaf)]

    def _rows(self, keys: Keys, leaf: Any) -> Iterator[Row]:
        name = self.example.names[keys[0]] + "".join(f"[{key!r}]" for key in keys[1:])
        kind = f"{leaf.dtype}{list(leaf.shape)}" if isinstance(leaf, np.ndarray) else type(leaf).__name__
        gradient, everywhere = self.gradients[keys], _like(leaf, self._direction(leaf))
        directions = [*self._entries(leaf), (EVERYWHERE, np.asarray(everywhere))]
        slopes = [self._slope(keys, leaf, direction) for _, direction in directions]
        reverse = [np.sum(np.real(np.conj(gradient) * each)[each != 0]) for _, each in directions]
        tangents = _mapped(lambda at, _: everywhere if at == keys else None, self.args)
        tangents = tuple(each if i == keys[0] else None for i, each in enumerate(tangents))
        forward = float(self.weights @ _flat(jvp(self.example.function, self.args, tangents, **self.options)[1]))
        typical = max((abs(slope) for slope, _ in slopes[:-1] if np.isfinite(slope)), default=0.0)
        judged = [
            Row(name, kind, "reverse", where, float(got), slope, *self._judge(got, slope, doubt, typical))
            for (where, _), got, (slope, doubt) in zip(directions, reverse, slopes, strict=True)
        ]
        yield max(judged, key=lambda row: (VERDICTS.index(row.verdict), row.where != EVERYWHERE, row.gap))
        verdict = self._judge(forward, *slopes[-1], typical)
        yield Row(name, kind, "forward", directions[-1][0], forward, slopes[-1][0], *verdict)

    def _direction(self, leaf: Any) -> Array:
        real, imaginary = self.random.uniform(0.5, 1.5, (2, *np.shape(leaf)))
        return np.asarray(real + 1j * imaginary if np.iscomplexobj(leaf) else real)

    def _entries(self, leaf: Any) -> Iterator[tuple[str, Array]]:
        parts: dict[str, complex] = {".real": 1, ".imag": 1j} if np.iscomplexobj(leaf) else {"": 1}
        for position in sorted(self.random.choice(np.size(leaf), min(np.size(leaf), MOST_ENTRIES), replace=False)):
            index = tuple(map(int, np.unravel_index(position, np.shape(leaf))))
            for part, unit in parts.items():
                direction = np.zeros_like(_double(leaf))
                direction[index] = unit
                yield f"{list(index) if index else ''}{part}" or "its value", direction

    def _slope(self, keys: Keys, leaf: Any, direction: Array) -> tuple[float, float]:
        """The best of several five-point derivatives, and how far off it may be."""
        sizes = np.abs(np.asarray(leaf)[direction != 0])
        estimates = []
        for scale in dict.fromkeys([float(np.median(sizes)) or 1.0, 1.0]):
            for step in STEPS:
                estimates.append(self._five_points(keys, leaf, scale * step * direction, scale * step))
                if estimates[-1][1] <= 1e-2 * self.tolerance * abs(estimates[-1][0]):
                    return estimates[-1]
        return min(estimates, key=lambda estimate: np.nan_to_num(estimate[1], nan=np.inf))

    def _five_points(self, keys: Keys, leaf: Any, shift: Array, step: float) -> tuple[float, float]:
        def at(count: int) -> float:
            moved = _like(_double(leaf), _double(leaf) + count * shift)
            args = _mapped(lambda where, each: moved if where == keys else each, self.precise, keep=True)
            try:
                return float(self.weights @ _flat(self.example.plainly(args)))
            except (ArithmeticError, ValueError, AssertionError):  # outside the function's domain
                return np.nan

        value = {count: at(count) for count in (-4, -2, -1, 0, 1, 2, 4)}
        fine, coarse = ((8 * (value[k] - value[-k]) - value[2 * k] + value[-2 * k]) / (12 * k) for k in (1, 2))
        # Central differences are blind to a kink at the point itself, which second differences show.
        near, far = (value[k] - 2 * value[0] + value[-k] for k in (1, 2))
        doubt = abs(fine - coarse) + abs(4 * near - far) + ROUNDING * self.size
        return fine / step, doubt / step

    def _judge(self, got: float, slope: float, doubt: float, typical: float) -> tuple[float, str]:
        scale = max(abs(slope), 1e-2 * typical, 1e-7 * self.size)
        gap = abs(got - slope)
        relative = float(gap / scale) if scale else float(np.inf if gap else 0.0)
        if not np.isfinite(slope + doubt):
            return relative, "UNSURE"
        if abs(slope) <= 10 * doubt and abs(got) + doubt < self.noise:
            return relative, "ok"
        if not gap <= 10 * doubt + self.tolerance * scale:
            return relative, "MISMATCH"
        return relative, "ok" if doubt <= LOOSEST * scale else "UNSURE"


def is_differentiable(tree: Any) -> bool:
    return any(_leaves(tree))


def _is_inexact(value: Any) -> bool:
    return is_number(value) and np.result_type(value).kind in "fc"


def _leaves(tree: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if _is_inexact(tree):
        yield keys, tree
    elif not is_number(tree):
        for key, part in (parts_of(tree, subclasses=True) or {}).items():
            yield from _leaves(part, (*keys, key))


def _mapped(change: Callable[[Keys, Any], Any], tree: Any, keys: Keys = (), *, keep: bool = False) -> Any:
    """Leaves that carry no derivative become None, unless they are kept."""
    if _is_inexact(tree):
        return change(keys, tree)
    parts = None if is_number(tree) else parts_of(tree, subclasses=True)
    if parts is None:
        return tree if keep else None
    return rebuilt(tree, {key: _mapped(change, part, (*keys, key), keep=keep) for key, part in parts.items()})


def _flat(tree: Any) -> Array:
    parts = [np.ravel(_double(leaf)) for _, leaf in _leaves(tree)]
    return np.concatenate([np.zeros(0), *(np.ascontiguousarray(part).view(float) for part in parts)])


def _like(leaf: Any, values: Any) -> Any:
    return np.array(values, leaf.dtype) if isinstance(leaf, np.ndarray) else type(leaf)(values)


def _double(leaf: Any) -> Any:
    if type(leaf) in (float, complex):
        return leaf
    return leaf.astype(complex if np.iscomplexobj(leaf) else float)


def _promoted(argument: Any) -> Any:
    whole = is_number(argument) and np.result_type(argument).kind in "iu"
    return (float(argument) if type(argument) is int else argument.astype(float)) if whole else argument
