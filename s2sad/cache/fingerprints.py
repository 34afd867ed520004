"""Describing an object by all that the compiler may have taken from it without a check.

Equal descriptions in two processes mean that one object can stand for the other. What cannot be described so is
Uncachable: nothing is guessed.
"""

from __future__ import annotations

import abc
import enum
import functools
import numbers
import os
import sys
import types
from typing import Any

import numpy as np

from s2sad.cache.spans import Span
from s2sad.cache.storage import digest
from s2sad.conditions import Namespace
from s2sad.places import home_of, packages_of, public_place
from s2sad.sources import codes_in, names_read

VERSIONED = {"numpy", "scipy", "cupy", "s2sad"}
"""The versions of these, and Python's, are in the key, so their objects are known by name."""
STANDARD_FOLDERS = (os.path.dirname(os.__file__), os.path.join(sys.base_exec_prefix, "DLLs"))
LITERALS = (types.NoneType, types.EllipsisType, bool, int, float, complex, str, bytes, range)
BOOKKEEPING = {"__annotations__", "__annotations_cache__", "__annotate_func__", "__firstlineno__", "__slotnames__"}
BOOKKEEPING |= {"__static_attributes__", "__dict__", "__weakref__", "_sort_order_", "_inverted_", "__objclass__"}
"""Python keeps these for itself, and some appear only once they have been asked for."""
BUILT_IN_CLASSES = (bool, int, float, complex, str, tuple, list, dict, np.ndarray, np.float64, np.float32, np.int64)
DEEPEST = 60


class Uncachable(Exception):
    """Says what another process could not recognise."""


def user_rules() -> dict[Any, list[Any]]:
    return getattr(sys.modules.get("s2sad.registry"), "USER_RULES", {})


def is_versioned(module: str) -> bool:
    top = module.partition(".")[0]
    if top in VERSIONED:
        return True
    file = getattr(sys.modules.get(top), "__file__", None)
    return top in sys.stdlib_module_names and (file is None or file.startswith(STANDARD_FOLDERS))


def library_place(thing: Any) -> tuple[str, str] | None:
    place = public_place(thing)
    if place is None and not hasattr(thing, "__name__"):
        # An instance such as scipy.stats.norm does not know its name.
        modules = [name for name in packages_of(type(thing)) if name in sys.modules and is_versioned(name)]
        offered = ((m, name) for m in modules for name, each in list(vars(sys.modules[m]).items()) if each is thing)
        place = next(offered, None)
    return place if place and is_versioned(place[0]) else None


def has_own_rules(thing: object) -> bool:
    """Whether rules for this are described with it. Those for anything else could matter to any function."""
    return isinstance(thing, types.FunctionType) and library_place(thing) is None


class Survey:
    """Describes objects in turn, and numbers them. Equal descriptions give equal numbers, and equal aliasing."""

    def __init__(self) -> None:
        self.met: list[Any] = []
        self.spans: list[Span] = []
        self._numbers: dict[int, int] = {}
        self._described: set[tuple[int, bool]] = set()
        self._depth = 0

    def copy(self) -> Survey:
        other = Survey()
        other.met, other.spans = [*self.met], [*self.spans]
        other._numbers, other._described = {**self._numbers}, {*self._described}
        return other

    def number_of(self, thing: object) -> int | None:
        return self._numbers.get(id(vars(thing) if isinstance(thing, Namespace) else thing))

    def digest(self, thing: object) -> str:
        return self._digest(thing, deep=False)

    def digest_of_globals(self, names: dict[str, Any]) -> str:
        home = home_of(names)
        return digest(repr((self._meet(home), names.get("__name__"), isinstance(home, Namespace))))

    def digest_of_rules(self, rules: object) -> str:
        return self._digest(rules, deep=True)

    def digest_of_relations(self) -> str:
        """A class can be registered with an abstract one from anywhere, and `isinstance` is folded."""
        classes = [thing for thing in self.met if isinstance(thing, type)]
        abstract = [cls for cls in (numbers.Number, *classes) if isinstance(cls, abc.ABCMeta)]
        return digest(repr([_is_subclass(cls, base) for base in abstract for cls in (*BUILT_IN_CLASSES, *classes)]))

    def _digest(self, thing: object, deep: bool) -> str:
        try:
            return digest(repr(self._describe(thing, deep)))
        except Uncachable:
            raise
        except Exception as error:  # Looking at the user's objects can run the user's code.
            raise Uncachable(f"an object that it depends on raises {type(error).__name__} when inspected") from None

    def _meet(self, thing: object) -> int:
        number = self._numbers.setdefault(id(vars(thing) if isinstance(thing, Namespace) else thing), len(self.met))
        if number == len(self.met):
            self.met.append(thing)
        return number

    def _describe(self, thing: Any, deep: bool) -> Any:
        """`deep` is for rules, whose globals and attributes are all compiled in as constants."""
        if self._depth > DEEPEST:
            raise Uncachable(f"it depends on a {type(thing).__name__} that nests too deeply")
        self._depth += 1
        try:
            return self._value(thing, deep)
        finally:
            self._depth -= 1

    def _value(self, thing: Any, deep: bool) -> Any:
        cls = type(thing)
        if cls in LITERALS:
            return thing
        if isinstance(thing, np.dtype | np.generic):
            return cls.__name__, repr(thing) if isinstance(thing, np.dtype) else (str(thing.dtype), thing.tobytes())
        if isinstance(thing, tuple) or cls is list:
            kind = cls.__name__ if cls in (tuple, list) else self._describe(cls, deep)
            return kind, [self._describe(item, deep) for item in thing]
        if cls in (set, frozenset) and all(type(item) in LITERALS for item in thing):
            return cls.__name__, sorted(map(repr, thing))
        if cls in (dict, slice, types.UnionType):
            parts = thing.items() if cls is dict else thing.__args__ if cls is not slice else thing.__reduce__()[1]
            return cls.__name__, self._describe(list(parts), deep)
        if cls is types.CodeType:
            self.spans.append(Span(thing))
            return "code", self.spans[-1].digest()
        if isinstance(thing, types.MethodType | types.BuiltinMethodType) and not _is_free(thing):
            return self._method(thing, deep)
        number = self._meet(thing)
        if (number, deep) in self._described or (number, True) in self._described:
            return "met", number
        self._described.add((number, deep))
        return number, self._object(thing, deep)

    def _object(self, thing: Any, deep: bool) -> Any:
        if isinstance(thing, types.ModuleType):
            return "module", thing.__name__, _version(thing.__name__)
        if isinstance(thing, enum.Enum):
            return self._describe(type(thing), deep), self._attributes(thing, deep=True)
        if place := library_place(thing):
            return place, _version(place[0])
        if isinstance(thing, type):
            return self._class(thing, deep)
        if isinstance(thing, types.FunctionType):
            return self._function(thing, deep)
        if isinstance(thing, types.MethodDescriptorType | types.WrapperDescriptorType):
            return self._describe(thing.__objclass__, deep), thing.__name__
        frozen = getattr(getattr(type(thing), "__dataclass_params__", None), "frozen", False)
        if (deep or frozen) and (contents := self._contents(thing, deep)) is not None:
            return contents
        if callable(thing) and not isinstance(type(thing).__call__, types.FunctionType):
            # Code in another language is only ever called, and that through the object itself.
            return "foreign", type(thing).__qualname__, getattr(thing, "__name__", None)
        raise Uncachable(f"it depends on the identity of a {type(thing).__qualname__}")

    def _contents(self, thing: Any, deep: bool) -> Any:
        if type(thing) is np.ndarray and not thing.dtype.hasobject:
            return repr(thing.dtype), thing.shape, thing.strides, digest(thing.tobytes())
        if isinstance(thing, functools.partial):
            return "partial", self._describe((thing.func, thing.args, thing.keywords), deep)
        if isinstance(thing, property):
            return "property", self._describe((thing.fget, thing.fset), deep)
        if isinstance(thing, classmethod | staticmethod):
            return type(thing).__name__, self._describe(thing.__func__, deep)
        plain = (
            all("__new__" not in vars(base) for base in type(thing).__mro__[:-1])
            or type(thing) is types.SimpleNamespace
        )
        if plain and not any(vars(base).get("__slots__") for base in type(thing).__mro__):
            return self._describe(type(thing), deep), self._attributes(thing, deep)
        return None

    def _attributes(self, thing: Any, deep: bool) -> Any:
        names = getattr(thing, "__dataclass_fields__", None) or getattr(thing, "__dict__", ())
        return self._describe({name: getattr(thing, name) for name in names if name not in BOOKKEEPING}, deep)

    def _method(self, method: Any, deep: bool) -> Any:
        owner = method.__self__
        draws = type(owner).__module__.startswith("numpy.random")
        described = self._describe(type(owner) if draws else owner, deep)
        if deep:
            self._meet(method)
        return "method", method.__name__, described, self._describe(getattr(method, "__func__", None), deep)

    def _function(self, function: types.FunctionType, deep: bool) -> Any:
        rules = user_rules().get(function)
        found = [function.__name__, self._describe(function.__code__, deep)]
        defaults = (function.__defaults__ or (), function.__kwdefaults__ or {})
        if not deep and not rules:
            return found, len(defaults[0]), list(defaults[1])
        read = names_read(function)
        mentioned = [name for code in codes_in(function.__code__) for name in code.co_names]
        modules = [each for each in read.values() if isinstance(each, types.ModuleType)]
        for module in modules:
            members = {} if is_versioned(module.__name__) else vars(module)
            members = {f"{module.__name__}.{name}": members[name] for name in mentioned if name in members}
            modules += [each for each in members.values() if isinstance(each, types.ModuleType) and each not in modules]
            read |= members
        return found, self._describe((rules, defaults, read), deep=True)

    def _class(self, cls: type, deep: bool) -> Any:
        """Its shape. The bodies of its methods and the values of its attributes have checks of their own."""
        if not library_place(type(cls)):
            raise Uncachable(f"the class {cls.__qualname__} has a metaclass of its own")
        members = {name: member for name, member in vars(cls).items() if name not in BOOKKEEPING}
        if issubclass(cls, enum.Enum) and any(map(_runs_when_compiling, members, members.values())):
            raise Uncachable(f"the enumeration {cls.__qualname__} has properties or operators of its own")
        if "__dataclass_fields__" in members:
            del members["__doc__"]  # It may be made from the reprs of defaults.
        shape = {name: self._member(name, member, deep) for name, member in members.items()}
        return cls.__qualname__, self._describe((type(cls), cls.__mro__[1:]), deep), shape

    def _member(self, name: str, member: Any, deep: bool) -> Any:
        special = name.startswith("__")
        if name == "__dataclass_fields__":
            missing = sys.modules["dataclasses"].MISSING
            fields = member.values()
            return [
                (f.name, f.init, f.default is missing, f.default_factory is missing, repr(f._field_type))
                for f in fields
            ]
        if name in ("__dataclass_params__", "_fields", "__match_args__") or (special and type(member) in LITERALS):
            return repr(member)
        if name == "_field_defaults":
            return list(member)
        bookkeeping = name.startswith("_") and (name.endswith("_") or name.startswith("_abc"))
        written = isinstance(member, types.FunctionType | property | classmethod | staticmethod)
        if isinstance(member, enum.Enum) or (deep and (written or not (bookkeeping or _is_descriptor(member)))):
            return self._describe(member, deep)
        if special and isinstance(member, types.FunctionType | type):
            return self._meet(member), member.__name__
        return type(member).__qualname__ if _is_descriptor(member) else "data"


def _is_free(function: Any) -> bool:
    return function.__self__ is None or isinstance(function.__self__, types.ModuleType)


def _is_descriptor(member: object) -> bool:
    return hasattr(type(member), "__get__")


def _runs_when_compiling(name: str, member: Any) -> bool:
    """Members of an enumeration are constants, so the compiler evaluates their attributes and operators."""
    if isinstance(member, types.FunctionType):
        return name.startswith("__") and name not in ("__init__", "__new__") and not is_versioned(member.__module__)
    return isinstance(member, property | functools.cached_property) or getattr(member, "fget", None) is not None


def _is_subclass(cls: type, base: type) -> bool | None:
    try:
        return issubclass(cls, base)
    except TypeError:  # a protocol that cannot be asked
        return None


def _version(module: str) -> str | None:
    top = module.partition(".")[0]
    return getattr(sys.modules.get(top), "__version__", None) if top in VERSIONED - {"s2sad"} else None
