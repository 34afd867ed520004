"""Running the compiler for the cache. Nothing imports this until there has been a miss."""

from __future__ import annotations

import types
from typing import Any

from s2sad.api.dispatch import Pattern
from s2sad.api.native import Thin, require_numba
from s2sad.cache.entries import Product
from s2sad.conditions import Conditions
from s2sad.cuda.module import DeviceOptions, print_device_module
from s2sad.cuda.thin_axes import assume_thin_axes
from s2sad.errors import DifferentiationError
from s2sad.frontend.entry import Argument, Call
from s2sad.frontend.source import has_changed
from s2sad.general.rewriting import is_rewritten
from s2sad.ir.nodes import Program
from s2sad.ir.walk import ops
from s2sad.pipeline import Refusal, derive
from s2sad.printer.module import print_module
from s2sad.request import Request
from s2sad.trees import EVERY_LEAF


def call_for(
    function: types.FunctionType, pattern: Pattern, values: tuple[Any, ...], tangents: tuple[Any, ...] = ()
) -> Call:
    wrt = pattern.wrt
    chosen = dict(zip(wrt, tangents, strict=True)) if tangents else dict.fromkeys(wrt, EVERY_LEAF)
    named = enumerate(zip(pattern.names, values, strict=True))
    arguments = tuple(Argument(name, value, chosen.get(name), i >= pattern.positional) for i, (name, value) in named)
    return Call(function, arguments, wrt)


def compile_call(call: Call, request: Request, thin: Thin | None) -> Product:
    try:
        program, assumptions = derive(call, request)
    except Refusal as refusal:
        return refused(call, refusal.assumptions, refusal.error)
    product = compiled(call, assumptions, program)
    product.facts = {"repeatable": program.repeatable, "on_gpu": program.on_device}
    if program.on_device:
        options = DeviceOptions() if thin is None else DeviceOptions(True, assume_thin_axes(call, program, assumptions))
        product.modules["numpy"] = print_device_module(program, request.mode, options)
        product.refusals["native"] = DifferentiationError("its arrays are on a GPU")
        return product
    product.modules["numpy"] = print_module(program, request.mode)
    if thin is not None:
        _add_native(product, program, request, thin)
    return product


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


def _add_native(product: Product, program: Program, request: Request, thin: Thin) -> None:
    require_numba()
    # Importing Numba takes a second, so nothing imports it until jit=True is used.
    from s2sad.native.module import NotNative, print_native_module

    try:
        product.modules["native"] = print_native_module(program, request.mode, None, thin)
    except NotNative as refusal:
        product.refusals["native"] = DifferentiationError(refusal.reason, refusal.position)
