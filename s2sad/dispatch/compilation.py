"""Running the compiler for the cache. Nothing imports this until there has been a miss."""

from __future__ import annotations

from s2sad.cache.entries import Product
from s2sad.cuda.module import DeviceOptions, print_device_module
from s2sad.cuda.thin_axes import assume_thin_axes
from s2sad.dispatch.native import Thin, require_numba
from s2sad.errors import DifferentiationError
from s2sad.frontend.entry import Call
from s2sad.ir.nodes import Program
from s2sad.pipeline import Refusal, derive
from s2sad.printer.module import print_module
from s2sad.products import compiled, refused
from s2sad.request import Request


def compile_call(call: Call, request: Request, thin: Thin | None) -> Product:
    try:
        program, assumptions = derive(call, request)
    except Refusal as refusal:
        return refused(call, refusal.assumptions, refusal.error)
    product = compiled(call, assumptions, program)
    product.facts = {"repeatable": program.repeatable, "on_gpu": program.on_device, "lent": [*program.lent]}
    if program.on_device:
        options = DeviceOptions() if thin is None else DeviceOptions(True, assume_thin_axes(call, program, assumptions))
        product.modules["numpy"] = print_device_module(program, request.mode, options)
        product.refusals["native"] = DifferentiationError("its arrays are on a GPU")
        return product
    product.modules["numpy"] = print_module(program, request.mode)
    if thin is not None:
        _add_native(product, program, request, thin)
    return product


def _add_native(product: Product, program: Program, request: Request, thin: Thin) -> None:
    require_numba()
    # Importing Numba takes a second, so nothing imports it until jit=True is used.
    from s2sad.native.module import NotNative, print_native_module

    try:
        product.modules["native"] = print_native_module(program, request.mode, None, thin)
    except NotNative as refusal:
        product.refusals["native"] = DifferentiationError(refusal.reason, refusal.position)
