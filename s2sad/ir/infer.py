"""The kind of an operation's result, found by running it on tiny examples of each alternative.

NumPy's own code then decides promotion and ranks, so no template repeats those rules.
"""

from __future__ import annotations

import functools
import itertools
import math
import random
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.ir.kinds import ANY_NUMBER, ANY_RANK, SCALAR, Atom, Items, Kind, Number, Other, kind_of, numbers_like, union
from s2sad.ir.nodes import Operand, Symbol
from s2sad.ir.walk import frozen, leaves, map_vars, vars_in
from s2sad.registry import Function, OneOf

RANKS_FOR_ANY = (0, 1, 2, 3, 7, 8)
MOST_COMBINATIONS = 600
TRIALS = ((1, 1), (2, 1), (2, 0), (3, 1), (3, 0), (4, 2), (4, 0), (6, 3), (12, 2), (1, 0))
"""The length of every axis, and the value of every integer. A call must succeed with some of them."""
SIGNED_TRIALS = ((1, 2), (1, -1), *TRIALS)
"""An int to the power of a negative int is a float."""
OTHER_EXAMPLES: dict[type, Any] = {slice: slice(None), str: "a"}

_known: dict[Any, Kind | None] = {}


@dataclass(frozen=True)
class _Truth:
    """A bool is tried both ways: it may be a flag such as keepdims."""

    value: bool


def infer(function: Function, args: tuple[Operand, ...], kwargs: dict[str, Operand]) -> Kind | None:
    """The kind of `function(*args, **kwargs)`, or None where examples cannot tell."""
    places: dict[Any, int] = {}
    operands = (*args, *kwargs.values())
    key = (function, *kwargs, frozen(operands, lambda var: (places.setdefault(var, len(places)), var.kind.atoms)))
    variables = list(places)
    if not all(var.kind.present for var in variables):
        return Kind()
    if key not in _known:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            _known[key] = _by_example(function, (args, kwargs), variables)
    return _known[key]


def _by_example(function: Function, call: Operand, variables: list[Any]) -> Kind | None:
    choices = [_alternatives(var.kind) for var in variables]
    if not all(choices) or any(isinstance(leaf, Symbol) for leaf in leaves(call)):
        return None
    found: set[Atom] = set()
    for combination in _combinations(choices):
        found |= _results(function, call, dict(zip(variables, combination, strict=True)))
    if not found:
        return None
    sampled = math.prod(map(len, choices)) > MOST_COMBINATIONS
    return _generalised(found, any(_any_rank(var.kind) for var in variables), sampled)


def _results(function: Function, call: Operand, chosen: dict[Any, Any]) -> set[Atom]:
    """Two sizes are tried where arrays are involved, to catch a rank that depends on a size."""
    found: set[Atom] = set()
    ranks: list[set[int]] = []
    large = any(map(_has_many_axes, chosen.values()))
    counts = all(isinstance(atom, Number) and atom.rank == SCALAR for atom in chosen.values())
    for size, integer in (TRIALS[0], TRIALS[-1]) if large else SIGNED_TRIALS if counts else TRIALS:
        args, kwargs = map_vars(lambda var: _example(chosen[var], size, integer), call)  # noqa: B023
        try:
            result = function(*args, **kwargs)
        except TypeError:
            break
        except Exception:
            continue
        atoms = union(map(kind_of, result.examples if isinstance(result, OneOf) else [result])).atoms
        found |= atoms
        ranks.append({atom.rank for atom in atoms if isinstance(atom, Number)})
        if len(ranks) == 2:
            break
    if ranks[1:] and ranks[0] != ranks[1]:
        found |= {Number(atom.type, ANY_RANK) for atom in found if isinstance(atom, Number) and atom.rank != SCALAR}
    return found


def _has_many_axes(choice: Any) -> bool:
    """An example with 8 axes of length 12 would take gigabytes."""
    if isinstance(choice, tuple):
        return any(map(_has_many_axes, choice[1]))
    return isinstance(choice, Number) and choice.rank > 3


def _generalised(found: set[Atom], any_rank: bool, sampled: bool) -> Kind:
    numbers = [atom for atom in found if isinstance(atom, Number)]
    ranks = {number.rank for number in numbers}
    if any_rank and (len(ranks - {SCALAR}) > 1):
        found |= {Number(number.type, ANY_RANK) for number in numbers if number.rank != SCALAR}
    if sampled:
        found |= {Number(n.type, rank) for n in numbers if issubclass(n.type, np.generic) for rank in ranks}
    tuples = [atom for atom in found if isinstance(atom, Items) and atom.fixed]
    if tuples and len({(atom.container, len(atom.items)) for atom in tuples}) == 1:
        columns = zip(*(atom.items for atom in tuples), strict=True)
        items = tuple(_generalised({a for kind in c for a in kind.atoms}, any_rank, sampled) for c in columns)
        found = (found - set(tuples)) | {Items(tuples[0].container, items, True)}
    return Kind.of(*found)


def _any_rank(kind: Kind) -> bool:
    nested = (item for atom in kind.present if isinstance(atom, Items) for item in atom.items)
    open_tuple = any(isinstance(atom, Items) and atom.container is tuple and not atom.fixed for atom in kind.present)
    return open_tuple or any(number.rank == ANY_RANK for number in kind.numbers) or any(map(_any_rank, nested))


def _alternatives(kind: Kind) -> list[Any]:
    """Each alternative in a form that `_example` can build. Empty if one of them has no example."""
    found: list[Any] = []
    for atom in kind.present:
        if atom == Number(bool):
            found += [_Truth(True), _Truth(False)]
        elif isinstance(atom, Number):
            found += [Number(atom.type, r) for r in (RANKS_FOR_ANY if atom.rank == ANY_RANK else [atom.rank])]
        elif isinstance(atom, Items):
            choices = [_alternatives(item if item.present else kind_of(0.0)) for item in atom.items]
            if not all(choices):
                return []
            if atom.fixed:
                found += [(atom.container, combination) for combination in _combinations(choices)]
            else:
                # A tuple of unknown length is a shape, and its length is a rank.
                lengths = RANKS_FOR_ANY if atom.container is tuple else [None]
                found += [(atom.container, [choice], length) for choice in choices[0] for length in lengths]
        elif atom.type is np.dtype:
            found += [np.dtype(t) for t in (bool, int, np.float32, float, np.complex64, complex)]
        elif atom.type in OTHER_EXAMPLES:
            found.append(atom)
        else:
            return []
    return [*found, None] if kind.optional else found


def _combinations(choices: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    if math.prod(map(len, choices)) <= MOST_COMBINATIONS:
        yield from itertools.product(*choices)
        return
    # Promotion only ever widens, so like with like and a fixed sample of mixtures meet every result type.
    for i in range(max(map(len, choices))):
        yield tuple(options[i % len(options)] for options in choices)
    generator = random.Random(0)
    for _ in range(MOST_COMBINATIONS // 2):
        yield tuple(generator.choice(options) for options in choices)


def _example(choice: Any, size: int, integer: int) -> Any:
    if isinstance(choice, _Truth):
        return choice.value
    if isinstance(choice, Other):
        return OTHER_EXAMPLES[choice.type]
    if isinstance(choice, Number):
        example = _number(choice, size, integer)
        return example if choice.rank == SCALAR else example.copy()
    if not isinstance(choice, tuple):
        return choice
    container, items, *length = choice
    if length:
        items = items * (size if length[0] is None else length[0])
    examples = [_example(item, size, integer) for item in items]
    return examples if container is list else tuple.__new__(container, examples)


@functools.cache
def _number(number: Number, size: int, integer: int) -> Any:
    value = 0.5 if number.inexact else {"b": 1, "u": abs(integer)}.get(number.dtype.kind, integer)
    if number.rank == SCALAR:
        return number.type(value)
    array: Any = np.full((size,) * number.rank, value, number.type)
    if number.inexact and number.rank:
        # Vectors increase, and matrices are symmetric and positive definite.
        array += np.eye(size) if number.rank > 1 else np.arange(size) / (4 * size)
    return array


def any_number_from(operand: Operand) -> Kind:
    """The result of a function that keeps its argument's dtype, when nothing is known of its rank."""
    kind = union(var.kind for var in vars_in(operand))
    return numbers_like({number.dtype.type for number in kind.numbers}) if kind.numeric else ANY_NUMBER
