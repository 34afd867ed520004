"""The objects that outlive a call: globals, and the attributes of modules and classes.

Code that is given no derivative runs unrecorded. That stops being safe once a derivative is stored in one of these.
"""

from __future__ import annotations

import dis
import functools
import types
from typing import Any

import numpy as np

from s2sad.general.objects import ATOMS, Arrays, names_in, owner, referents

_NOT_STATE = ATOMS | {types.FunctionType, types.BuiltinFunctionType, types.ModuleType, np.ufunc, type, type(np.sum)}


class Statics:
    def __init__(self) -> None:
        self.escaped = False
        self.rebound: list[tuple[dict[str, Any], str]] = []
        """The globals that recorded code assigns to."""
        self._functions: set[int] = set()
        self._known: dict[int, Any] = {}
        self._unopened: dict[int, Any] = {}

    def add(self, value: Any) -> None:
        if type(value) not in _NOT_STATE and id(value) not in self._known:
            self._unopened[id(value)] = value

    def add_globals_of(self, function: types.FunctionType) -> None:
        code, namespace = function.__code__, function.__globals__
        if id(code) not in self._functions:
            self._functions.add(id(code))
            for name in names_in(code):
                self.add(namespace.get(name))
            self.rebound += [(namespace, name) for name in _assigned_globals(code)]

    def add_namespace(self, namespace: dict[str, Any]) -> None:
        self._known[id(namespace)] = namespace
        for value in namespace.values():
            self.add(value)

    def rebound_values(self) -> list[Any]:
        return [namespace.get(name) for namespace, name in self.rebound]

    def arrays(self) -> list[Any]:
        self._open()
        return [each for each in self._known.values() if isinstance(each, Arrays.types)]

    def __contains__(self, thing: Any) -> bool:
        if self._unopened:
            self._open()
        key = id(owner(thing)) if isinstance(thing, Arrays.types) else id(thing)
        return key in self._known or isinstance(thing, type | types.ModuleType)

    def _open(self) -> None:
        queue, self._unopened = list(self._unopened.values()), {}
        for thing in queue:
            if id(thing) not in self._known:
                self._known[id(thing)] = thing
                parts = [owner(thing), *referents(thing)] if isinstance(thing, Arrays.types) else referents(thing)
                queue += [part for part in parts if type(part) not in _NOT_STATE]


@functools.lru_cache(maxsize=4096)
def _assigned_globals(code: types.CodeType) -> frozenset[str]:
    inner = (_assigned_globals(each) for each in code.co_consts if isinstance(each, types.CodeType))
    assigns = dis.opmap["STORE_GLOBAL"] in code.co_code[::2]
    own = [i.argval for i in dis.get_instructions(code) if i.opname == "STORE_GLOBAL"] if assigns else []
    return frozenset(own).union(*inner)
