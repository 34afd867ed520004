"""The recorder's only source of derivatives: the compiler, asked for one call at a time.

A pair is a callee compiled for given kinds and for a given pattern of tracked inputs, wherever it reads them
from. It changes nothing outside: an array that it would write is copied, and the recorder stores the result.
"""

from __future__ import annotations

import re
import types
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from s2sad.cache.entries import Lookup, Product, qualified_name
from s2sad.cuda.module import DeviceOptions, print_device_module
from s2sad.errors import CacheMiss, DifferentiationError
from s2sad.frontend.assumptions import Assumptions
from s2sad.frontend.context import Oracle
from s2sad.frontend.entry import Argument, Call
from s2sad.frontend.opaque import name_of
from s2sad.general.tracking import Tracker
from s2sad.generated import FUNCTION_PARAMETER, Module
from s2sad.ir.kinds import is_number
from s2sad.ir.nodes import Program, Symbol
from s2sad.ir.walk import leaves, ops
from s2sad.loading import Loaded
from s2sad.modes.recorded import Summary, differentiate_for_recorder
from s2sad.pipeline import Refusal, compiling, derive_with
from s2sad.printer.module import print_module
from s2sad.products import compiled, refused
from s2sad.registry import Style
from s2sad.request import Mode

MOST_SPECIALISATIONS = 24
DIGITS = re.compile(r"""['"].*\d""")
"""How a guard describes a string with digits in it."""
TRACKER = Oracle.PARAMETER
NO_RULE = "it hands a derivative to code that has no rule"


@dataclass(frozen=True)
class Pair:
    loaded: Loaded
    summary: Summary
    read_inputs: Callable[..., tuple[Any, ...]]
    takes_on_trust: bool
    """It reads digits from text, or calls code that the compiler has not looked into."""
    statements: int = 0


@dataclass(frozen=True)
class Signature:
    mode: Mode
    names: tuple[str, ...]
    positional: int
    primitive: bool = False
    """NumPy's own functions act as if they had copied their operands, so these may overlap what they write."""
    constants: bool = False
    """Compile for the values of small integers, which are likely to be axes or exponents."""
    checkpoint: bool = False
    on_device: bool = False
    may_postpone: bool = False
    was_postponed: bool = False


Outcome = Pair | DifferentiationError
_known: dict[Any, list[tuple[Callable[..., bool], Outcome]]] = {}


def find(
    key: Any, function: types.FunctionType, signature: Signature, values: tuple[Any, ...], tracker: Tracker
) -> Outcome:
    known = _known.setdefault((key, signature), [])
    for applies, outcome in known:
        if applies(*values, function, tracker):
            return outcome
    if len(known) >= MOST_SPECIALISATIONS and not signature.primitive:
        return DifferentiationError("it is called with too many different kinds of argument")
    try:
        product = _product(key, function, signature, values, tracker)
    except CacheMiss as miss:
        if not signature.was_postponed:
            tracker.failure = tracker.failure or miss
        raise
    applies = product.conditions.predicate([*signature.names, FUNCTION_PARAMETER, TRACKER])
    if not applies(*values, function, tracker):
        return DifferentiationError(NO_RULE)
    outcome = product.refusals.get("numpy") or _pair(product, signature)
    known[:] = [(applies, outcome), *known[: 8 * MOST_SPECIALISATIONS]]
    return outcome


def _product(
    key: Any, function: types.FunctionType, signature: Signature, values: tuple[Any, ...], tracker: Tracker
) -> Product:
    title = name_of(key) if signature.primitive else qualified_name(function)
    arguments = dict(zip(signature.names, values, strict=True))
    lookup = Lookup(title, function, arguments, {"the options": repr(signature)}, {TRACKER: tracker})
    with compiling():
        if not (product := lookup.fetch()):
            call = replace(call_of(function, signature, values, tracker), may_postpone=signature.may_postpone)
            product = _compile(call, signature, tracker)
            lookup.keep(product)
    return product


def _pair(product: Product, signature: Signature) -> Pair:
    parts: list[Any] = [tuple(part) if isinstance(part, list) else part for part in product.facts["summary"]]
    summary = Summary(*parts)
    texts = "".join(f"{text}, " for text in summary.inputs)
    reader = product.conditions.function([*signature.names, FUNCTION_PARAMETER], f"({texts})")
    return Pair(Loaded(product.modules["numpy"]), summary, reader, product.facts["trusts"], product.facts["statements"])


def call_of(function: types.FunctionType, signature: Signature, values: tuple[Any, ...], tracker: Tracker) -> Call:
    named = enumerate(zip(signature.names, values, strict=True))
    arguments = tuple(Argument(name, value, None, i >= signature.positional) for i, (name, value) in named)
    oracle = Oracle(tracker.holds, tracker.reaches, tracker.lookalike, signature.constants, signature.on_device)
    return Call(function, arguments, (), oracle=oracle, checkpoint=signature.checkpoint)


def _compile(call: Call, signature: Signature, tracker: Tracker) -> Product:
    summaries: list[Summary] = []
    try:
        program, assumptions = derive_with(
            call, lambda p: summaries.append(differentiate_for_recorder(p, signature.mode, overlap=signature.primitive))
        )
    except Refusal as refusal:
        _assume_dtypes(call, refusal.assumptions)
        return refused(call, refusal.assumptions, refusal.error)
    _assume_dtypes(call, assumptions)
    trusts = any(DIGITS.match(text) for guard in assumptions.guards for text in guard.descriptions)
    handed: dict[str, None] = {}
    for op in ops(program.body):
        # Whatever such a call is handed whole, the compiler has not looked into.
        looks_only = op.template.style is Style.CONSTANT if op.template else not op.refusal
        trusts |= op.refusal is not None
        if not looks_only:
            symbols = [leaf for leaf in leaves((op.function, op.args, op.kwargs)) if isinstance(leaf, Symbol)]
            handed |= {f"{TRACKER}.reaches({symbol.text})": None for symbol in symbols}
    reaches = " or ".join(handed) or "False"
    test = assumptions.function([*signature.names, FUNCTION_PARAMETER, TRACKER], reaches)
    if test(*(argument.example for argument in call.arguments), call.function, tracker):
        assumptions.checks[reaches] = None
        return refused(call, assumptions, DifferentiationError(NO_RULE))
    assumptions.checks |= {f"not {each}": None for each in handed}
    product = compiled(call, assumptions, program)
    product.facts = {"summary": astuple(summaries[-1]), "trusts": trusts, "statements": len([*ops(program.body)])}
    product.modules["numpy"] = print_pair(program, signature.mode)
    return product


def print_pair(program: Program, mode: Mode) -> Module:
    if program.on_device:
        return print_device_module(program, mode, DeviceOptions(is_pair=True))
    return print_module(program, mode, shortcuts=False)


def _assume_dtypes(call: Call, assumptions: Assumptions) -> None:
    for argument in call.arguments:
        if isinstance(argument.example, np.ndarray) and not is_number(argument.example):
            assumptions.checks[f"{argument.name}.dtype == {assumptions.name(argument.example.dtype)}"] = None
