"""The methods that rewritten code calls."""

from __future__ import annotations

from typing import Any

from s2sad.general import calls, protocols, text
from s2sad.general.recorder import Recorder
from s2sad.general.rewriting import OPERATORS


class Hooks(Recorder):
    binary = protocols.binary
    unary = protocols.unary
    in_place = protocols.in_place
    attribute = protocols.attribute
    item = protocols.item
    iterable = protocols.iterable
    unpacked = protocols.unpacked
    step_through = calls.step_through
    show = text.shown
    slice = slice

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return calls.call(self, function, args, kwargs)

    def each(self, iterable: Any, pattern: Any) -> Any:
        items = protocols.iterable(self, iterable)
        return items if pattern is None else (protocols.unpacked(self, item, pattern) for item in items)

    def unpacked_for_each(self, value: Any, patterns: tuple[Any, ...]) -> list[Any]:
        return [protocols.unpacked(self, value, pattern) for pattern in patterns]

    def contains(self, member: Any, container: Any) -> bool:
        protocols.check_key(self, container, member)
        method = protocols.in_python(container, "__contains__")
        return bool(self.call(method, container, member)) if method else member in container

    def place(self, target: Any) -> _Place:
        return _Place(self, target)

    def context(self, manager: Any) -> Any:
        return _Context(self, manager) if protocols.in_python(manager, "__enter__") else manager


class _Place:
    """Stands for an object in an assignment to its item or attribute, so that Python keeps its order of evaluation."""

    __slots__ = ("_parts",)

    def __init__(self, recorder: Recorder, target: Any) -> None:
        object.__setattr__(self, "_parts", (recorder, target))

    def __setitem__(self, index: Any, value: Any) -> None:
        protocols.set_item(*_parts(self), index, value)

    def __setattr__(self, name: str, value: Any) -> None:
        protocols.set_attribute(*_parts(self), name, value)

    def __getitem__(self, index: Any) -> _Updated:
        return _Updated(_parts(self)[0], protocols.item(*_parts(self), index))

    def __getattribute__(self, name: str) -> _Updated:
        return _Updated(_parts(self)[0], protocols.attribute(*_parts(self), name))


def _parts(place: _Place) -> tuple[Recorder, Any]:
    return object.__getattribute__(place, "_parts")  # type: ignore[no-any-return]


class _Updated:
    """The old value in an augmented assignment."""

    def __init__(self, recorder: Recorder, value: Any) -> None:
        self.recorder, self.value = recorder, value


def _updating(name: str) -> Any:
    return lambda old, value: protocols.in_place(old.recorder, name, old.value, value)


for _name in OPERATORS.values():
    setattr(_Updated, f"__i{_name.strip('_')}__", _updating(_name))


class _Context:
    def __init__(self, recorder: Recorder, manager: Any) -> None:
        self.recorder, self.manager = recorder, manager

    def __enter__(self) -> Any:
        return self.recorder.call(self.manager.__enter__)

    def __exit__(self, *exception: Any) -> Any:
        return self.recorder.call(self.manager.__exit__, *exception)
