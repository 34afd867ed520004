"""Finding and keeping what the compiler made of one function.

The function, the kinds of its arguments and the options select a folder. Each file there is an entry, named by the
digest of its content, and serves if its manifest holds.
"""

from __future__ import annotations

import json
import types
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from s2sad.cache.fingerprints import Survey, Uncachable, has_own_rules, user_rules
from s2sad.cache.keys import environment, outline
from s2sad.cache.manifest import Mismatch, Recorder, replay
from s2sad.cache.positions import Packer, Unpacker
from s2sad.cache.storage import Storage, digest, file_title
from s2sad.conditions import Conditions
from s2sad.errors import CacheMiss, DifferentiationError
from s2sad.generated import FUNCTION_PARAMETER, Module, SourceText
from s2sad.sources import adopt_script

MOST_ENTRIES = 256
"""For one folder. A function that is given ever new strings would otherwise make each search longer."""
CODE, RULES = "its code", "a registered rule"
DAMAGED = "its entry in the cache is damaged"
FROZEN_ADVICE = "Run once with S2SAD_CACHE=on to fill the cache in {}."


@dataclass
class Product:
    conditions: Conditions
    modules: dict[str, Module] = field(default_factory=dict)
    refusals: dict[str, DifferentiationError] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    """Plain data that JSON can hold."""
    uncachable: str = ""
    """Why it holds only in this process, if the compiler knows of a reason."""


def qualified_name(function: types.FunctionType) -> str:
    return f"{function.__globals__.get('__name__')}.{function.__code__.co_qualname}"


class Lookup:
    """One call's place in the cache. `context` has any other names that the conditions may mention."""

    def __init__(
        self,
        title: str,
        function: types.FunctionType,
        arguments: dict[str, Any],
        options: dict[str, str],
        context: dict[str, Any] | None = None,
    ) -> None:
        adopt_script(function)
        self.title, self.function, self.storage = title, function, Storage()
        self.options = {"the arguments": ", ".join(f"{n}: {outline(v)}" for n, v in arguments.items()), **options}
        self.arguments = {**arguments, **(context or {}), FUNCTION_PARAMETER: function}

    def fetch(self) -> Product | None:
        """Raises CacheMiss in place of giving None, if the cache is frozen."""
        try:
            return self._search()
        except Uncachable as error:
            change = f"it cannot be cached, because {error}"
        except Mismatch as mismatch:
            change = mismatch.change
        if not self.storage.frozen:
            return None
        message = f"S2SAD_CACHE=frozen, but {self.title} would be compiled: {change or self._difference()}."
        raise CacheMiss(f"{message}\n{FROZEN_ADVICE.format(self.storage.root)}")

    def _search(self) -> Product:
        """Raises the mismatch of the entry that came nearest."""
        (selector, survey), nearest = self._selector(), Mismatch("", -1)
        for path in self.storage.files_in(self._folder(selector), ".json"):
            try:
                product = self._unpack(self._read(path), survey.copy())
            except Mismatch as mismatch:
                nearest = max(nearest, mismatch, key=lambda each: each.progress)
            else:
                self.storage.mark_used(path)
                return product
        raise nearest

    def keep(self, product: Product) -> None:
        try:
            # The compiler may have read a newer text of the function than `fetch` saw.
            selector, survey = self._selector()
        except Uncachable:
            return
        try:
            entry = self._pack(product, survey.copy())
            self._unpack(entry, survey)
        except Uncachable as error:
            entry = {"uncachable": str(error)}
        except Mismatch as mismatch:
            entry = {"uncachable": f"as soon as it is compiled, {mismatch.change}"}
        content, folder = json.dumps({"selector": selector, **entry}).encode(), self._folder(selector)
        self.storage.write(folder / f"{digest(content)}.json", content)
        for path in self.storage.files_in(folder, ".json")[MOST_ENTRIES:]:
            self.storage.remove(path)

    def _selector(self) -> tuple[dict[str, str], Survey]:
        survey = Survey()
        selector = {
            "function": self.title,
            CODE: survey.digest(self.function.__code__),
            **self.options,
            RULES: survey.digest_of_rules([each for each in user_rules().items() if not has_own_rules(each[0])]),
            **environment(),
        }
        return selector, survey

    def _folder(self, selector: dict[str, str]) -> Path:
        return self.storage.folder / "entries" / f"{file_title(self.title)}-{digest(json.dumps(selector))}"

    def _read(self, path: Path) -> dict[str, Any]:
        content = self.storage.read(path)
        entry: dict[str, Any] = json.loads(content) if content and digest(content) == path.stem else {}
        if not entry or self._folder(entry["selector"]).name != path.parent.name:
            self.storage.remove(path)
            raise Mismatch(DAMAGED, 0)
        return entry

    def _pack(self, product: Product, survey: Survey) -> dict[str, Any]:
        if product.uncachable:
            raise Uncachable(product.uncachable)
        recorder, supplied = Recorder(product.conditions, self.arguments, survey), {}
        for key, module in product.modules.items():
            supplied[key] = {name: recorder.name_for(thing) for name, thing in module.supplied.items()}
            for thing in module.imported.values():
                recorder.require_import(thing)
            if "scipy" in module.text:
                recorder.require_library("scipy")
        steps, packer, modules = recorder.finish(), Packer(survey.spans), {}
        for key, module in product.modules.items():
            text = digest(module.text)
            self.storage.write(self.storage.module_path(module.entry, text), module.text.encode())
            lines = [(line, packer.position(position)) for line, position in module.positions.items()]
            notes = [(packer.text(note), packer.position(position)) for note, position in module.notes]
            modules[key] = [module.entry, text, module.takes_function, lines, supplied[key], notes]
        return {
            "steps": steps,
            "modules": modules,
            "refusals": {key: packer.refusal(error) for key, error in product.refusals.items()},
            "functions": [[*map(packer.text, pair)] for pair in product.conditions.functions.items()],
            "facts": product.facts,
            "positions": packer.table,
        }

    def _unpack(self, entry: dict[str, Any], survey: Survey) -> Product:
        if "uncachable" in entry:
            raise Mismatch(f"it cannot be cached, because {entry['uncachable']}", 0)
        conditions = replay(entry["steps"], self.arguments, survey)
        unpacker = Unpacker(survey.spans, entry["positions"])
        conditions.functions = {unpacker.text(title): unpacker.text(note) for title, note in entry["functions"]}
        product = Product(conditions, facts=entry["facts"])
        product.refusals = {key: unpacker.refusal(packed) for key, packed in entry["refusals"].items()}
        for key, (name, text, takes_function, lines, supplied, notes) in entry["modules"].items():
            path = self.storage.module_path(name, text)
            content = self.storage.read(path)
            if content is None or digest(content) != text:
                raise Mismatch(DAMAGED, len(entry["steps"]))
            self.storage.mark_used(path)
            positions = {line: unpacker.positions[number] for line, number in lines}
            objects = {name: conditions.objects[known_as] for name, known_as in supplied.items()}
            notes = [(unpacker.text(note), unpacker.position(number)) for note, number in notes]
            source = SourceText(content.decode())
            product.modules[key] = Module(source, name, takes_function, positions, objects, notes=notes)
        return product

    def _difference(self) -> str:
        """How the call differs from the most similar one that the cache has for a function of this name."""
        selector, differences = self._selector()[0], []
        for path in sorted((self.storage.folder / "entries").glob(f"{file_title(self.title)}-*/*.json")):
            try:
                other = self._read(path)["selector"]
            except Mismatch:
                continue
            if other["function"] == self.title:
                changed = [part for part in {**selector, **other} if other.get(part) != selector.get(part)]
                differences.append([_change(part, other.get(part), selector.get(part)) for part in changed])
        return "; ".join(sorted(differences, key=len)[0]) if differences else "the cache has no entry for it"


def _change(part: str, before: str | None, now: str | None) -> str:
    return f"{part} has changed" if part in (CODE, RULES) else f"{part}: {before!r} in the cache, {now!r} now"
