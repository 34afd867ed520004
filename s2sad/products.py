"""What the cache is given for a call that the compiler has accepted or refused."""

from __future__ import annotations

import types

from s2sad.cache.entries import Product
from s2sad.conditions import Conditions
from s2sad.errors import DifferentiationError
from s2sad.frontend.entry import Call
from s2sad.frontend.source import has_changed
from s2sad.generated import is_rewritten
from s2sad.ir.nodes import Program
from s2sad.ir.walk import ops


def refused(call: Call, conditions: Conditions, error: DifferentiationError) -> Product:
    return Product(conditions, refusals={"numpy": error}, uncachable=_edited_source(call, conditions))


def compiled(call: Call, conditions: Conditions, program: Program) -> Product:
    """A product that has yet to be given its modules."""
    classes = [op.function for op in ops(program.body) if isinstance(op.function, type)]
    failed_import = "one of its imports fails" if any(issubclass(cls, ImportError) for cls in classes) else ""
    return Product(conditions, uncachable=failed_import or _edited_source(call, conditions))


def _edited_source(call: Call, conditions: Conditions) -> str:
    codes = [call.function.__code__, *(each for each in conditions.objects.values() if type(each) is types.CodeType)]
    edited = any(has_changed(code) and not is_rewritten(code) for code in codes)
    return "a file had changed since it was imported" if edited else ""
