"""Whether the steps of a forward rule show it to be linear. On a GPU, trying it on numbers makes the host wait."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from s2sad.analyses.linearity import is_linear
from s2sad.errors import DifferentiationError
from s2sad.frontend.entry import Call
from s2sad.general.kernels import Kernel, kernel_of
from s2sad.general.pairs import Pair
from s2sad.ir.nodes import Op


class Linearity:
    def __init__(self, is_tangent: Callable[..., bool]) -> None:
        self._is_tangent = is_tangent
        self.is_plain = True

    def looks_at(self, *values: Any) -> None:
        """These decide something, or go where the compiler cannot say what becomes of them."""
        self.is_plain = self.is_plain and not self._is_tangent(*values)

    def meets(self, pair: Pair, call: Callable[[], Call], inputs: tuple[Any, ...], *, overlap: bool) -> None:
        if self.is_plain and any(tangents := tuple(map(self._is_tangent, inputs))):
            try:
                self.is_plain = _is_linear(kernel_of(pair, call, overlap=overlap), tangents)
            except DifferentiationError:
                self.is_plain = False


@functools.cache
def _is_linear(kernel: Kernel, tangents: tuple[bool, ...]) -> bool:
    program = kernel.program
    names = {name for name, is_tangent in zip(program.parameters, tangents, strict=False) if is_tangent}
    variables = [each.var for each in program.inputs if each.text in names]
    body = [each for each in program.body if not (isinstance(each, Op) and set(each.targets) & set(variables))]
    return is_linear(body, variables)
