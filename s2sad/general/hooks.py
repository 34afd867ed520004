"""The methods that rewritten code calls."""

from __future__ import annotations

import enum
import functools
import types
from typing import Any

from s2sad.frontend.externals import is_standard
from s2sad.general import attributes, calls, functions, iteration, operators, proxies, subscripts, text
from s2sad.general.device_scalars import fetched
from s2sad.general.members import class_attribute, in_python
from s2sad.general.objects import PLAIN, SCALARS, referents
from s2sad.general.recorder import Recorder
from s2sad.generated import RECORDER


class Hooks(Recorder):
    is_recorder = True
    """Tells the search for derivatives not to follow rewritten closures back into the recorder."""

    binary = operators.binary
    unary = operators.unary
    in_place = operators.in_place
    compare = operators.compare
    truth = operators.truth
    attribute = attributes.attribute
    item = subscripts.item
    iterable = iteration.iterable
    key = fetched
    mapping = iteration.mapping
    unpacked = iteration.unpacked
    unwrapped = staticmethod(proxies.unwrapped)
    step_through = functions.step_through
    slice = slice

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return calls.call(self, function, args, kwargs)

    def recording_calls_of(self, function: Any) -> Any:
        return functools.partial(self.call, function)

    def each(self, iterable: Any, pattern: Any) -> Any:
        items = iteration.iterable(self, iterable)
        return items if pattern is None else (iteration.unpacked(self, item, pattern) for item in items)

    def unpacked_for_each(self, value: Any, patterns: tuple[Any, ...]) -> list[Any]:
        return [iteration.unpacked(self, value, pattern) for pattern in patterns]

    def is_in(self, member: Any, container: Any) -> bool:
        return operators.contains(self, container, member)

    def place(self, target: Any) -> Any:
        return proxies.Place(self, target)

    def operand(self, value: Any) -> Any:
        return value if type(value) in PLAIN else proxies.Operand(self, value)

    def show(self, value: Any) -> Any:
        return self.operand(fetched(self, text.shown(self, value)))

    def context(self, manager: Any, pattern: Any) -> Any:
        return proxies.Context(self, manager, pattern) if in_python(manager, "__enter__") else manager

    def class_option(self, value: Any) -> Any:
        if not isinstance(value, type) and self.recording.reaches(value):
            self.refuse("a class statement hands a derivative to hooks that run unrecorded", "Set it afterwards.")
        return value

    def made_class(self, cls: Any) -> Any:
        """Hooks that are written elsewhere have seen the numbers in its body."""
        makers = [*(base for base in cls.__mro__[1:] if "__init_subclass__" in vars(base)), type(cls)]
        if isinstance(cls, enum.EnumType) or not all(map(is_standard, makers)):
            self.class_option([each for each in vars(cls).values() if not callable(each)])
        return cls

    def variables(self, names: Any) -> Any:
        """What `locals()` or `globals()` gives."""
        if "__builtins__" not in names:
            return {name: value for name, value in names.items() if name != RECORDER}
        self.recording.statics.add_namespace(names)
        return names

    def subject(self, value: Any, names: tuple[str, ...], depth: int) -> Any:
        """The subject of a `match`, whose patterns read these members of objects down to this depth."""
        self.recording.looks_at(value)
        value = fetched(self, value)
        for name in (*names, *(getattr(type(value), "__match_args__", ()) if "__match_args__" in names else ())):
            member = class_attribute(type(value), name)
            is_hook = name.startswith("__") and type(member) is types.FunctionType
            computes = is_hook or isinstance(member, property) or in_python(member, "__get__")
            if (computes or (type(value) in SCALARS and name in ("real", "imag"))) and self.recording.reaches(value):
                advice = "Read it before the `match`, and match on the result."
                self.refuse(f"a pattern would run {type(value).__name__}.{name} unrecorded", advice)
        for part in referents(value) if depth else ():
            self.subject(part, names, depth - 1)
        return value
