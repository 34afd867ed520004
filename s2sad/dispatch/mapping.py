"""A plain call of `elementwise(f)` on CuPy arrays."""

from __future__ import annotations

from typing import Any

from s2sad.cuda.rebinding import rebound
from s2sad.dispatch.invocation import Invocation
from s2sad.frontend.placement import MIXED_ADVICE
from s2sad.request import Mode, Recipe
from s2sad.templates import mapping
from s2sad.wrappers import Elementwise

VALUE_ALONE = Recipe("", (), None, jit=True, strict=True)


def mapped_on_device(wrapper: Elementwise, args: tuple[Any, ...]) -> Any:
    """What the compiler cannot follow runs element by element."""
    invocation = Invocation(wrapper, args, {}, (), Mode.VALUE, VALUE_ALONE)
    if (refusal := invocation.compiled.refusal) and refusal.advice != MIXED_ADVICE:
        return rebound(mapping.mapped)(wrapper.primal, args)
    return invocation.run()
