"""What is known about a variable before it has a value: a set of alternatives, and never a size."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import NoneType
from typing import Any

import numpy as np

SCALAR = -1
"""The rank of a Python or NumPy scalar, as opposed to an array with no axes."""
ANY_RANK = 99
MOST_RANKS = 3
"""More alternatives than this become ANY_RANK, which lets a loop that adds axes reach a fixed point."""
PYTHON_NUMBERS = (bool, int, float, complex)


@dataclass(frozen=True)
class Number:
    type: type
    rank: int = SCALAR

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type)

    @property
    def inexact(self) -> bool:
        return self.dtype.kind in "fc"

    def __str__(self) -> str:
        if self.type in PYTHON_NUMBERS:
            return self.type.__name__
        name = "b8" if self.dtype.kind == "b" else f"{self.dtype.kind}{8 * self.dtype.itemsize}"
        if self.rank == SCALAR:
            return name
        return f"{name}[{'...' if self.rank == ANY_RANK else ','.join(':' * self.rank) or '()'}]"


@dataclass(frozen=True)
class Items:
    """A list or tuple at run time. If its length is not fixed, `items` holds the one kind of them all."""

    container: type
    items: tuple[Kind, ...]
    fixed: bool
    sites: frozenset[Any] = frozenset()
    """Where the front end saw such a list made."""

    def __str__(self) -> str:
        inside = ", ".join(map(str, self.items)) + ("" if self.fixed else ", ...")
        return f"[{inside}]" if self.container is list else f"({inside})"


@dataclass(frozen=True)
class Other:
    type: type

    def __str__(self) -> str:
        return "None" if self.type is NoneType else self.type.__name__


Atom = Number | Items | Other
NO_VALUE = Other(NoneType)


@dataclass(frozen=True)
class Kind:
    atoms: frozenset[Atom] = frozenset()

    @staticmethod
    def of(*atoms: Atom) -> Kind:
        return _normalised(frozenset(atoms))

    def __or__(self, other: Kind) -> Kind:
        return self if other.atoms <= self.atoms else _normalised(self.atoms | other.atoms)

    def __str__(self) -> str:
        return "|".join(sorted(map(str, self.atoms)))

    @functools.cached_property
    def present(self) -> tuple[Atom, ...]:
        """The alternatives other than None, on which every operation raises."""
        return tuple(sorted(self.atoms - {NO_VALUE}, key=str))

    @functools.cached_property
    def numbers(self) -> tuple[Number, ...]:
        return tuple(atom for atom in self.present if isinstance(atom, Number))

    @functools.cached_property
    def sequence(self) -> Items | None:
        return self.present[0] if len(self.present) == 1 and isinstance(self.present[0], Items) else None

    @functools.cached_property
    def optional(self) -> bool:
        return NO_VALUE in self.atoms

    @functools.cached_property
    def unknown(self) -> bool:
        return Other(object) in self.atoms

    @functools.cached_property
    def numeric(self) -> bool:
        return 0 < len(self.numbers) == len(self.present)

    @functools.cached_property
    def scalar(self) -> bool:
        return self.numeric and all(number.rank == SCALAR for number in self.numbers)

    @functools.cached_property
    def array(self) -> bool:
        return self.numeric and all(number.rank != SCALAR for number in self.numbers)

    @functools.cached_property
    def may_be_array(self) -> bool:
        return self.unknown or any(number.rank != SCALAR for number in self.numbers)

    @functools.cached_property
    def may_be_python(self) -> bool:
        return self.unknown or any(number.type in PYTHON_NUMBERS for number in self.numbers)

    @functools.cached_property
    def may_be_numpy(self) -> bool:
        return self.unknown or any(number.type not in PYTHON_NUMBERS for number in self.numbers)

    @functools.cached_property
    def reference(self) -> bool:
        """Whether two variables of this kind can share mutable memory."""
        containers = [atom for atom in self.present if isinstance(atom, Items)]
        return self.may_be_array or any(
            atom.container is list or any(item.reference or item.inexact for item in atom.items) for atom in containers
        )

    @functools.cached_property
    def letters(self) -> frozenset[str]:
        """NumPy's letters for the dtypes that this kind or its items may have."""
        found = {number.dtype.kind for number in self.numbers} | set("bifc" if self.unknown else "")
        nested = (item.letters for atom in self.present if isinstance(atom, Items) for item in atom.items)
        return frozenset(found).union(*nested)

    @functools.cached_property
    def depth(self) -> int:
        """How many lists and tuples can lie around a number."""
        nested = (item.depth for atom in self.present if isinstance(atom, Items) for item in atom.items)
        return 1 + max(nested, default=-1)

    @functools.cached_property
    def may_be_complex(self) -> bool:
        return "c" in self.letters

    @functools.cached_property
    def inexact(self) -> bool:
        """Whether it can carry a derivative. Text can, because it can be parsed again."""
        return not self.letters.isdisjoint("fc") or Other(str) in self.atoms

    @functools.cached_property
    def integer(self) -> bool:
        return self.scalar and self.letters <= {"i", "u"}

    @functools.cached_property
    def ndim(self) -> int | None:
        ranks = {max(number.rank, 0) for number in self.numbers}
        return ranks.pop() if self.numeric and len(ranks) == 1 and ANY_RANK not in ranks else None

    @functools.cached_property
    def dtype(self) -> np.dtype[Any] | None:
        dtypes = {number.dtype for number in self.numbers}
        return dtypes.pop() if self.numeric and len(dtypes) == 1 else None

    @functools.cached_property
    def derivative_dtype(self) -> np.dtype[Any] | None:
        """The one dtype of the values that can carry a derivative, if there is only one."""
        dtypes = {number.dtype for number in self.numbers if number.inexact}
        return dtypes.pop() if self.numeric and len(dtypes) == 1 else None


@functools.lru_cache(maxsize=4096)
def _normalised(atoms: frozenset[Atom]) -> Kind:
    numbers = {atom for atom in atoms if isinstance(atom, Number)}
    ranks = {number.rank for number in numbers} - {SCALAR}
    if ANY_RANK in ranks or len(ranks) > MOST_RANKS:
        numbers = {n if n.rank == SCALAR else Number(n.type, ANY_RANK) for n in numbers}
    others = {atom for atom in atoms if isinstance(atom, Other)}
    containers: dict[type, Items] = {}
    for atom in atoms:
        if isinstance(atom, Items):
            known = containers.get(atom.container)
            containers[atom.container] = _join_items(known, atom) if known else atom
    return Kind(frozenset({*numbers, *others, *containers.values()}))


def _join_items(a: Items, b: Items) -> Items:
    if a.fixed and b.fixed and len(a.items) == len(b.items):
        return Items(a.container, tuple(x | y for x, y in zip(a.items, b.items, strict=True)), True)
    return Items(a.container, (union(a.items + b.items),), False, a.sites | b.sites)


def union(kinds: Iterable[Kind]) -> Kind:
    return functools.reduce(Kind.__or__, kinds, Kind())


def is_number(value: object) -> bool:
    """Whether a value is a plain numeric scalar or array. Subclasses of ndarray have meanings of their own."""
    if type(value) in PYTHON_NUMBERS:
        return True
    return (is_array(value) or isinstance(value, np.generic)) and value.dtype.kind in "biufc"  # type: ignore[attr-defined]


def is_array(value: object) -> bool:
    cls = type(value)
    return cls in (np.ndarray, np.memmap) or is_device_class(cls)


def is_device_class(cls: object) -> bool:
    return isinstance(cls, type) and (cls.__name__, cls.__module__) == ("ndarray", "cupy")


_number: Callable[..., Kind] = functools.cache(lambda *parts: Kind.of(Number(*parts)))


def kind_of(value: Any) -> Kind:
    if type(value) in PYTHON_NUMBERS:
        return _number(type(value))
    if is_number(value):
        return _number(value.dtype.type, value.ndim) if is_array(value) else _number(type(value))
    if isinstance(value, tuple):
        return Kind.of(Items(type(value), tuple(map(kind_of, value)), True))
    if isinstance(value, list):
        return Kind.of(Items(list, (union(map(kind_of, value)),), False))
    for known in (NoneType, str, slice, np.dtype):
        if isinstance(value, known):
            return Kind.of(Other(known))
    return UNKNOWN


def open_tuple(sequences: Kind) -> Kind:
    """A tuple of any length, with the items of these sequences."""
    items = (item for atom in sequences.present if isinstance(atom, Items) for item in atom.items)
    return Kind.of(Items(tuple, (union(items),), False))


def numbers_like(types: Iterable[type]) -> Kind:
    """Scalars and arrays of any rank with these element types."""
    ranks = (SCALAR, ANY_RANK)
    return Kind.of(*(Number(t, rank) for t in types for rank in ranks if rank == SCALAR or t not in PYTHON_NUMBERS))


UNKNOWN = Kind.of(Other(object))
NONE = Kind.of(NO_VALUE)
TEXT = Kind.of(Other(str))
BOOL = Kind.of(Number(bool))
INT = Kind.of(Number(int))
ANY_INEXACT = numbers_like([float, complex, np.float32, np.float64, np.complex64, np.complex128])
ANY_NUMBER = ANY_INEXACT | numbers_like([bool, int, np.bool_, np.int64])
