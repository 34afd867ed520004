"""One call of a derivative under debug=True."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from s2sad.dispatch.invocation import Invocation
from s2sad.errors import DifferentiationError, report
from s2sad.points import Derived
from s2sad.request import Mode
from s2sad.signatures import position_in
from s2sad.trees import leaves_of

STEPWISE = DifferentiationError("debug=True follows each operation", advice="Turn it off to save memory.")
ELUSIVE = "the derivative holds NaN or inf, but no operation is to blame when they are run one by one"
ELUSIVE_ADVICE = "Look at the lower derivatives, and for values that are close to overflow."


class DebuggedInvocation(Invocation):
    """What can safely run twice runs at full speed first. The rest runs only once, an operation at a time."""

    def run(self, *, gradient_only: bool = False) -> Any:
        compiled = self.compiled
        if compiled.refusal and self.recipe.strict:
            raise compiled.refusal.copy()
        if not compiled.repeatable or compiled.on_gpu or compiled.mode in (Mode.PULLBACK, Mode.LINEAR):
            return self._stepwise(gradient_only)
        result = super().run(gradient_only=gradient_only)
        self.loaded = None  # A module that is kept warm would be called unchecked.
        if all(np.isfinite(leaf).all() for leaf in leaves_of(result if gradient_only else self._derivatives(result))):
            return result
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            self._stepwise(gradient_only)
        raise FloatingPointError(report(ELUSIVE, position_in(self.function.__code__), ELUSIVE_ADVICE))

    def _derivatives(self, result: Any) -> Any:
        if self.compiled.mode is not Mode.VALUE or self.recipe.operator.startswith("value_"):
            return result[1:]
        return result[0] if self.recipe.has_aux else result

    def _stepwise(self, gradient_only: bool) -> Any:
        from s2sad.general.debugging import DebuggedCall
        from s2sad.general.entry import outermost

        if self.compiled.mode is Mode.VALUE:
            return Derived(self.f, self.recipe)(*self.args, **self.kwargs)
        outcome = outermost(self.call(), self.pattern.request, STEPWISE, self.f, DebuggedCall).run()
        return outcome[1] if gradient_only else outcome


def invocation_class(debug: bool) -> type[Invocation]:
    return DebuggedInvocation if debug else Invocation
