"""Conditions in a form that another process can test: steps that find each object again, and compare it.

A check such as `model.helper.__code__ is _1234` names an object of this process. Its step evaluates the left side in
the new process, and accepts what it finds if that has the same fingerprint.
"""

from __future__ import annotations

import ast
import importlib
import sys
import types
from typing import Any

from s2sad.cache.fingerprints import Survey, Uncachable, is_versioned, library_place, user_rules
from s2sad.conditions import Conditions
from s2sad.generated import FUNCTION_PARAMETER
from s2sad.places import found_in, public_place

Step = dict[str, Any]
"""`text` is an expression. Without `name` or `digest` it must be true; with `name`, its value gets that name.

`digest` is what the `Survey` method `by` must give for the value. `check` is tested again on each call. `change` says
what is wrong if the step fails.
"""
PREFIX = "_s2sad_"
OPERATORS = {ast.Is: "is", ast.Eq: "=="}


class Mismatch(Exception):
    def __init__(self, change: str, progress: int) -> None:
        self.change, self.progress = change, progress


def _place(module: str, path: str = "") -> Any:
    found = importlib.import_module(module)
    return found_in(found, path) if path else found


def replay(steps: list[Step], arguments: dict[str, Any], survey: Survey) -> Conditions:
    """The conditions, over this process's objects. Raises Mismatch unless they hold for these arguments."""
    conditions = Conditions()
    tools = {"place": _place, "survey": survey, "rules": user_rules().get}
    namespace = {**arguments, **{PREFIX + name: tool for name, tool in tools.items()}}
    for progress, step in enumerate(steps):
        try:
            value = eval(step["text"], namespace)
            holds = (
                getattr(survey, step["by"])(value) == step["digest"] if "by" in step else "name" in step or bool(value)
            )
        except Exception:
            holds = False
        if not holds:
            raise Mismatch(step["change"], progress)
        if "name" in step:
            namespace[step["name"]] = conditions.objects[step["name"]] = value
        if "check" in step:
            conditions.checks[step["check"]] = None
    return conditions


class Recorder:
    """Turns the conditions of a derivative that has just been compiled into steps."""

    def __init__(self, conditions: Conditions, arguments: dict[str, Any], survey: Survey) -> None:
        self.conditions, self.arguments, self.survey = conditions, arguments, survey
        self.steps: list[Step] = []
        self.named: dict[str, Any] = {}
        self._new_names: dict[str, str] = {}
        self._require_rules(FUNCTION_PARAMETER, arguments[FUNCTION_PARAMETER])
        for check in conditions.checks:
            self._add(ast.parse(check, mode="eval").body)

    def name_for(self, thing: Any, name: str = "") -> str:
        """A name for an object that no check leads to: it is part of one that was met, or has a place in a library."""
        name, number = name or f"{PREFIX}{len(self.named)}", self.survey.number_of(thing)
        if number is not None:
            self._step(f"{PREFIX}survey.met[{number}]", "", name=name)
        elif isinstance(thing, types.ModuleType) and sys.modules.get(thing.__name__) is thing:
            self._find(
                f"{PREFIX}place({thing.__name__!r})", thing, f"the module {_label(thing)} has changed", name=name
            )
        elif place := library_place(thing):
            self._find(f"{PREFIX}place{place!r}", thing, f"{'.'.join(place)} has changed", name=name)
        else:
            raise Uncachable(f"it uses {_label(thing)}, which another process could not find")
        self.named[name] = thing
        return name

    def require_import(self, thing: Any) -> None:
        """The import statement that generated code has for this object must find that very object."""
        place = (thing.__name__, "") if isinstance(thing, types.ModuleType) else public_place(thing)
        assert place
        self._step(f"{PREFIX}place{place!r} is {self.name_for(thing)}", f"{'.'.join(place).strip('.')} was replaced")

    def require_library(self, name: str) -> None:
        assert is_versioned(name)
        self._find(f"{PREFIX}place({name!r})", sys.modules[name], f"the version of {name} has changed")

    def finish(self) -> list[Step]:
        relations = self.survey.digest_of_relations()
        self._step(f"{PREFIX}survey.digest_of_relations() == {relations!r}", "an abstract class has other subclasses")
        return self.steps

    def _add(self, test: ast.expr) -> None:
        match test:
            case ast.BoolOp(ast.And(), parts):
                for part in parts:
                    self._add(part)
                return
            case ast.Compare(left, [ast.Is() | ast.Eq() as operator], [ast.Name(old)]) if (
                old in self.conditions.objects
            ):
                thing = self.conditions.objects[old]
                if old in self._new_names:
                    self._check(test)
                else:
                    self._bind(left, OPERATORS[type(operator)], old)
            case _:
                return self._check(test)
        match left:
            case ast.Call(ast.Name(), [value]) if thing is types.FunctionType:
                text = ast.unparse(value)
                self._require_rules(text, eval(text, {**self.arguments, **self.named}))

    def _check(self, test: ast.expr) -> None:
        shown = self._shown(test)
        text = self._text(test)
        self._step(text, f"`{shown}` no longer holds", check=text)

    def _bind(self, left: ast.expr, operator: str, old: str) -> None:
        thing, shown = self.conditions.objects[old], self._shown(left)
        text = self._text(left)
        name = self._new_names[old] = f"{PREFIX}{len(self.named)}"
        self.named[name] = thing
        by, change = "digest", f"`{shown}` is no longer {_label(thing)}"
        if isinstance(thing, types.CodeType):
            change = f"the code of {thing.co_qualname} has changed"
        elif text.endswith(".__globals__"):
            by, change = "digest_of_globals", f"`{shown.removesuffix('.__globals__')}` is from another module"
        elif isinstance(thing, type | types.FunctionType) and not library_place(thing):
            change += f", or the definition of {_label(thing)} has changed"
        self._find(text, thing, change, by, name=name, check=f"({text}) {operator} {name}")

    def _require_rules(self, text: str, function: object) -> None:
        change = f"the rules for {_label(function)} have changed"
        self._find(f"{PREFIX}rules({text})", user_rules().get(function), change, "digest_of_rules")

    def _text(self, expression: ast.expr) -> str:
        """The expression with names that are the same in every process, each of which has been found by now."""
        for node in ast.walk(expression):
            if isinstance(node, ast.Name) and node.id in self.conditions.objects:
                if node.id not in self._new_names:
                    self._new_names[node.id] = self.name_for(self.conditions.objects[node.id])
                node.id = self._new_names[node.id]
            elif isinstance(node, ast.Name) and node.id in self.conditions.roots and node.id not in self.named:
                self.name_for(self.conditions.roots[node.id], node.id)
        return ast.unparse(expression)

    def _shown(self, expression: ast.expr) -> str:
        text = ast.unparse(expression).replace(FUNCTION_PARAMETER, _label(self.arguments[FUNCTION_PARAMETER]))
        for node in ast.walk(expression):
            if isinstance(node, ast.Name) and node.id in self.conditions.objects:
                text = text.replace(node.id, _label(self.conditions.objects[node.id]))
        return text

    def _find(self, text: str, thing: Any, change: str, by: str = "digest", **more: str) -> None:
        self._step(text, change, by=by, digest=getattr(self.survey, by)(thing), **more)

    def _step(self, text: str, change: str, **more: str) -> None:
        self.steps.append({"text": text, "change": change, **more})


def _label(thing: Any) -> str:
    if isinstance(thing, dict):
        return f"the globals of {thing.get('__name__')}"
    name = getattr(thing, "__qualname__", None) or getattr(thing, "__name__", None)
    text = str(name or (sorted(map(str, thing)) if isinstance(thing, set) else thing))
    return text if " at 0x" not in text and len(text) < 80 else f"the same {type(thing).__name__}"
