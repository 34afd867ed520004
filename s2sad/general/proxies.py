"""Objects that stand for an operand for one step, so that Python keeps its own order of evaluation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from s2sad.general import attributes, iteration, operators, subscripts
from s2sad.general.recorder import Recorder
from s2sad.general.rewriting import OPERATORS
from s2sad.general.watching import watched


class Place:
    """The object whose item or attribute is assigned or deleted."""

    __slots__ = ("_parts",)

    def __init__(self, recorder: Recorder, target: Any) -> None:
        _set_parts(self, (recorder, target))

    def __getitem__(self, index: Any) -> _Updated:
        return _Updated(parts_of(self)[0], subscripts.item(*parts_of(self), index))

    def __setitem__(self, index: Any, value: Any) -> None:
        subscripts.set_item(*parts_of(self), index, value)

    def __delitem__(self, index: Any) -> None:
        subscripts.delete_item(*parts_of(self), index)

    def __getattribute__(self, name: str) -> _Updated:
        return _Updated(parts_of(self)[0], attributes.attribute(*parts_of(self), name))

    def __setattr__(self, name: str, value: Any) -> None:
        attributes.set_attribute(*parts_of(self), name, value)

    def __delattr__(self, name: str) -> None:
        attributes.delete_attribute(*parts_of(self), name)


parts_of: Callable[[Place], tuple[Recorder, Any]] = vars(Place)["_parts"].__get__
_set_parts = vars(Place)["_parts"].__set__


class _Proxy:
    def __init__(self, recorder: Recorder, value: Any) -> None:
        self.recorder, self.value = recorder, value


class _Updated(_Proxy):
    """The old value in an augmented assignment."""


class Operand(_Proxy):
    """An object that is tested, formatted, or compared in a chain."""

    __array_ufunc__ = None

    def __bool__(self) -> bool:
        return operators.truth(self.recorder, self.value)

    def __format__(self, spec: str) -> Any:
        return watched(self.recorder, format, self.value, spec)

    def __repr__(self) -> Any:
        return watched(self.recorder, repr, self.value)

    def __str__(self) -> Any:
        return watched(self.recorder, str, self.value)


def unwrapped(value: Any) -> Any:
    return value.value if type(value) is Operand else value


class Context(_Proxy):
    def __init__(self, recorder: Recorder, value: Any, pattern: Any) -> None:
        super().__init__(recorder, value)
        self.pattern = pattern

    def __enter__(self) -> Any:
        return iteration.unpacked(self.recorder, self.recorder.call(self.value.__enter__), self.pattern)

    def __exit__(self, *exception: Any) -> Any:
        return self.recorder.call(self.value.__exit__, *exception)


def _updating(name: str) -> Any:
    return lambda old, value: operators.in_place(old.recorder, name, old.value, value)


def _comparing(name: str) -> Any:
    return lambda a, b: operators.compare(a.recorder, name, a.value, unwrapped(b))


for _name in OPERATORS.values():
    setattr(_Updated, f"__i{_name.strip('_')}__", _updating(_name))
for _name in operators.MIRRORED:
    setattr(Operand, f"__{_name}__", _comparing(_name))
