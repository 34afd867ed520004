"""The function that an operator returns."""

from __future__ import annotations

import sys
import types
import weakref
from typing import Any

from s2sad.dispatch.debugging import invocation_class
from s2sad.dispatch.invocation import Invocation
from s2sad.dispatch.specialisations import pattern_for
from s2sad.points import Derived
from s2sad.request import Mode

GRADIENTS = ("grad", "value_and_grad")


Warm = tuple[int, tuple[Any, ...], Any, Any, Any, bool]
"""The latest module to give a result, and all that is needed to call it again. A named tuple unpacks more slowly."""
COLD: Warm = (-1, (), None, None, None, False)


class Derivative(Derived):
    """`primal` is the function itself."""

    _warm = COLD

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        count, leading, function, applies, entry, takes_function = self._warm
        values = leading + args
        if len(args) != count or kwargs or not applies(*values, function):
            return self._call(args, kwargs)
        try:
            return entry(*values, function) if takes_function else entry(*values)
        except Exception as error:
            failure = error
        invocation = self._invocation(args, kwargs)
        bare, on_numpy = self._is_bare_gradient(invocation), invocation.compiled.on_numpy
        if entry in (on_numpy.entry, on_numpy.gradient):
            return invocation.recover(failure, bare)
        return invocation.run(gradient_only=bare)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not self.recipe.compiles:
            return super().__call__(*args, **kwargs)
        invocation = self._invocation(args, kwargs)
        bare, compiled = self._is_bare_gradient(invocation), invocation.compiled
        result = invocation.run(gradient_only=bare)
        if compiled.mode is Mode.GRADIENT and self.recipe.operator == "grad" and not bare:
            return result[1], result[0][1]
        loaded = invocation.loaded
        # A native module is kept warm if it can be run again after an exception, and its stand-in if it is gone.
        settled = not self.recipe.jit or (compiled.native.loaded in (None, loaded) and not compiled.native.has_effects)
        if loaded and settled and not (kwargs or invocation.defaults or compiled.lent):
            callee, entry = (invocation.leading, invocation.function), loaded.gradient if bare else loaded.entry
            self._warm = (len(args), *callee, compiled.applies, entry, loaded.count is None)
            _warmed.add(self)
        return result

    def _is_bare_gradient(self, invocation: Invocation) -> bool:
        return invocation.compiled.mode is Mode.GRADIENT and self.recipe.operator == "grad" and not self.recipe.has_aux

    def _invocation(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Invocation:
        recipe = self.recipe
        if not recipe.compiles:
            raise TypeError("this derivative has no source: it is lazy or sparse, or its backend is not s2sad's own")
        if recipe.operator == "hvp" and len(args) < 2:
            raise TypeError("a Hessian-vector product is called as (x, v, *rest)")
        mode = Mode.GRADIENT if recipe.operator in GRADIENTS and recipe.backend._pulls else Mode.VALUE
        return invocation_class(recipe.debug)(self.primal, args, kwargs, recipe.argnums, mode, recipe)

    def __get__(self, instance: Any, owner: type | None = None) -> Derivative:
        return self if instance is None else Derivative(types.MethodType(self.primal, instance), self.recipe)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_warm"}

    def source(self, /, *args: Any, **kwargs: Any) -> str:
        """The module that is generated for arguments of these kinds."""
        return self._invocation(args, kwargs).source()

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """For each function: whether it is native, compiled or on the general path, and the line that decided it.

        Under jit=True and on the general path this runs the function.
        """
        return self._invocation(args, kwargs).explain()


_warmed: weakref.WeakSet[Derivative] = weakref.WeakSet()


def forget_compiled() -> None:
    """What has been compiled in this process knows nothing of a new rule."""
    pattern_for.cache_clear()
    for derivative in list(_warmed):
        derivative._warm = COLD
    for name in ("s2sad.general.pairs", "s2sad.general.scalars"):
        if name in sys.modules:
            sys.modules[name]._known.clear()
