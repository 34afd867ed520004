"""One call of a derivative: native if it can be, else compiled for NumPy, else on the general path.

The compiler is imported only when it is needed, so that a process which finds its modules in the cache starts fast.
"""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from s2sad.dispatch.lending import with_arrays_restored
from s2sad.dispatch.specialisations import pattern_for, specialise
from s2sad.errors import CacheMiss, DifferentiationError
from s2sad.loading import Loaded
from s2sad.points import Derived
from s2sad.postponement import is_postponement
from s2sad.request import Argnums, Mode, Recipe, Request
from s2sad.signatures import argument_names, call_of, callable_name, callee_of, default_of, position_in, resolve_argnums
from s2sad.trees import pattern_of

if TYPE_CHECKING:
    from s2sad.frontend.entry import Call
    from s2sad.general.entry import GeneralCall


class Invocation:
    def __init__(
        self,
        f: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        argnums: Argnums,
        mode: Mode,
        recipe: Recipe,
        tangents: tuple[Any, ...] = (),
    ) -> None:
        """In Mode.VALUE the recipe's operator, if any, is applied to f. In the others only its options count."""
        self.f, self.args, self.kwargs, self.recipe, self.tangents = f, args, kwargs, recipe, tangents
        self.function, self.leading, inner = callee_of(f)
        code, bound = self.function.__code__, len(self.leading)
        count = len(args) - (mode is Mode.VALUE and recipe.operator == "hvp")
        wrt = resolve_argnums(f, argnums if isinstance(argnums, tuple) else (argnums,), count, tuple(kwargs))
        names = list(argument_names(code, bound + count, tuple(kwargs)))
        self.defaults = {name: default_of(f, name) for name in wrt if name not in names}
        self._varied = wrt
        if count < len(args):
            names.insert(bound + 1, direction_name(code))
        if mode is Mode.VALUE:
            request, wrt = Request(mode, inner=(*inner, recipe) if recipe.operator else inner, bound=bound), ()
        else:
            single = mode is Mode.GRADIENT and not isinstance(argnums, tuple)
            request = Request(mode, recipe.has_aux, single, recipe.checkpoint, inner, bound if inner else 0)
        structure = pattern_of(tangents) if tangents else None
        self.pattern = pattern_for(
            code, code.co_filename, (*names, *self.defaults), bound + len(args), wrt, request, structure
        )
        self.values = (*self.leading, *args, *kwargs.values(), *self.defaults.values())
        self.compiled = specialise(self.function, self.pattern, self.values, self.call, native=recipe.jit)
        if recipe.strict:
            self._compile_in_full()
        elif self.compiled.refusal and self.compiled.usage.repays(self.compiled.refusal):
            self._compile_if_allowed()
        self.arguments = (*self.values, *tangents, self.function)
        self.loaded: Loaded | None = None
        """The module that gave the result."""

    def call(self) -> Call:
        return self.pattern.call(self.function, self.values, self.tangents)

    def _compile_in_full(self) -> None:
        if is_postponement(self.compiled.refusal):
            usage = self.compiled.usage
            self.compiled = specialise(self.function, self.pattern, self.values, self.call, was_postponed=True)
            self.compiled.usage = usage

    def _compile_if_allowed(self) -> None:
        try:
            self._compile_in_full()
        except CacheMiss:
            self.compiled.usage.put_off_for_good()

    def run(self, *, gradient_only: bool = False) -> Any:
        """The value with its derivative, or in Mode.VALUE the operator's result."""
        compiled = self.compiled
        if compiled.refusal:
            return self._without_compiler(compiled.refusal, gradient_only)
        if not compiled.lent:
            return self._run_compiled(gradient_only)
        values = dict(zip(self.pattern.names, self.values, strict=True))
        lent, varied = ({name: values[name] for name in names} for names in (compiled.lent, self._varied))
        run = functools.partial(self._run_compiled, gradient_only)
        return with_arrays_restored(run, lent, varied, position_in(self.function.__code__))

    def _run_compiled(self, gradient_only: bool) -> Any:
        compiled = self.compiled
        if self.recipe.jit:
            result, reason = compiled.native.run(self.arguments, gradient_only)
            if not reason:
                return self._finished(result, compiled.native.loaded)
        loaded = compiled.on_numpy
        try:
            result = (loaded.gradient if gradient_only else loaded.entry)(*self.arguments[: loaded.count])
        except Exception as error:
            failure = error
        else:
            return self._finished(result, loaded)
        return self.recover(failure, gradient_only)

    def recover(self, error: Exception, gradient_only: bool) -> Any:
        """After the NumPy module has raised. What it could not follow may be followed by the general path."""
        located = self.compiled.on_numpy.located(error)
        if not self.compiled.repeatable:
            raise located
        if isinstance(located, DifferentiationError):
            return self._without_compiler(located, gradient_only)
        if isinstance(error, TypeError | AttributeError) and "NoneType" in str(error):
            # Generated code has None for a variable that was never set, where Python raises UnboundLocalError.
            self._general_outcome(DifferentiationError("it reads a variable that may not be set"), gradient_only)
        raise located

    def _finished(self, result: Any, loaded: Loaded | None) -> Any:
        assert loaded
        self.loaded = loaded
        if self.compiled.mode is Mode.PULLBACK:
            return result[0], functools.partial(loaded.guarded, result[1])
        if self.compiled.mode is Mode.LINEAR:
            return result[0], tuple(each and functools.partial(loaded.guarded, each) for each in result[1])
        return result

    def _without_compiler(self, refusal: DifferentiationError, gradient_only: bool) -> Any:
        if self.recipe.strict:
            raise refusal.copy() from None
        return self._general_outcome(refusal, gradient_only)

    def _general_outcome(self, refusal: DifferentiationError, gradient_only: bool) -> Any:
        if self.compiled.mode is Mode.VALUE:
            return Derived(self.f, self.recipe)(*self.args, **self.kwargs)
        general = self._general(refusal)
        try:
            outcome = general.run()
        except DifferentiationError:
            # The compiler follows a few things that the general path does not.
            self._compile_if_allowed()
            if not (is_postponement(refusal) and self.compiled.repeatable):
                raise
            return self.run(gradient_only=gradient_only)
        self.compiled.usage.steps += general.recording.tracked_count
        return outcome[1] if gradient_only else outcome

    def _general(self, refusal: DifferentiationError) -> GeneralCall:
        from s2sad.general.entry import outermost

        general = outermost(self.call(), self.pattern.request, refusal, self.f)
        general.recorder.usage = self.compiled.usage
        return general

    def source(self) -> str:
        self._compile_in_full()
        if self.compiled.refusal:
            raise self.compiled.refusal.copy()
        native = self.compiled.native.loaded if self.recipe.jit else None
        return (native or self.compiled).module.text

    def explain(self) -> str:
        compiled = self.compiled
        if compiled.refusal:
            return self._explain_refusal(compiled.refusal)
        outcome, detail = self._explain_native() if self.recipe.jit else ("compiled", "")
        root, *others = compiled.assumptions.functions.items() or [(compiled.title, "")]
        inlined = [f"{function}: {note or f'{outcome}, inside its caller'}" for function, note in others]
        title = callable_name(self.f) if self.function is call_of else root[0]
        return "\n".join([f"{title}: {outcome}{detail}", *inlined])

    def _explain_native(self) -> tuple[str, str]:
        if self.compiled.on_gpu:
            kernels = self.compiled.module.text.count("__global__")
            return "compiled", f" for the GPU, with {kernels} fused kernel{'s' * (kernels != 1)}"
        native = self.compiled.native
        _, reason = native.run(self.arguments)
        if reason or not native.loaded:
            where = f"\n    {native.position}: {native.position.text}" if native.position else ""
            return "compiled", f", and runs on NumPy because {reason}{where}"
        notes = [
            (f"\n    {position}: {position.text}" if position else "") + f"\n        runs on NumPy because {why}"
            for why, position in native.loaded.module.notes
        ]
        return "partly native" if notes else "native", "".join(notes)

    def _explain_refusal(self, refusal: DifferentiationError) -> str:
        from s2sad.general.entry import note_on

        if self.recipe.strict:
            raise refusal.copy()
        if self.compiled.mode is Mode.VALUE:
            return note_on(self.function, refusal)
        general = self._general(refusal)
        general.run()
        return "\n".join(general.notes())


def direction_name(code: types.CodeType) -> str:
    """For the second argument of a Hessian-vector product."""
    name = "v"
    while name in code.co_varnames:
        name += "_"
    return name
