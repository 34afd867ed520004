"""The text of a derivative module, from a function and the kinds of its arguments."""

from __future__ import annotations

import dataclasses
import sys
import types
from dataclasses import dataclass

from s2sad.api.options import recipe_for
from s2sad.cli.grammar import parse_kinds
from s2sad.cli.merging import merged
from s2sad.cli.parameters import EMPTY, Parameter, choose, is_literal, parameters_of, widened
from s2sad.cli.target import Target
from s2sad.cli.usage import UsageError
from s2sad.cuda.module import DeviceOptions, print_device_module
from s2sad.cuda.portable.module import print_portable_module
from s2sad.dispatch.invocation import direction_name
from s2sad.dispatch.native import require_numba
from s2sad.errors import DifferentiationError, Position
from s2sad.frontend.entry import Argument, Call
from s2sad.generated import Module
from s2sad.ir.nodes import Program
from s2sad.ir.walk import ops
from s2sad.pipeline import compiling, derive
from s2sad.printer.module import print_module
from s2sad.request import Mode, Request
from s2sad.signatures import has_rule
from s2sad.trees import EVERY_LEAF

LIKELY_KINDS = ("f64[:]", "f64", "f64[:,:]", "int", "'text'")


@dataclass(frozen=True)
class EmittedMode:
    mode: Mode
    defines: str
    operator: str = ""
    """For Mode.VALUE: the operator whose result the module gives."""


MODES = {
    "reverse": EmittedMode(Mode.GRADIENT, "grad_NAME and value_and_grad_NAME"),
    "forward": EmittedMode(Mode.TANGENT, "jvp_NAME"),
    **{name: EmittedMode(Mode.VALUE, f"{name}_NAME", name) for name in ("hvp", "jacobian", "hessian")},
}


@dataclass(frozen=True)
class Recipe:
    mode: str
    wrt: str | None
    kinds: str
    jit: bool = False
    platform: str = "numpy"


def module_text(target: Target, recipe: Recipe) -> str:
    if target.wrapper:
        kind = type(target.wrapper).__name__
        raise UsageError(f"{target.path} is of type {kind}: define a function that calls it, and emit that")
    if has_rule(target.function):
        advice = "to use the rule, emit a function that calls it"
        print(f"s2sad: warning: {target.path} has a rule, but is read from its source: {advice}", file=sys.stderr)
    parameters, emitted = parameters_of(target, *parse_kinds(recipe.kinds)), MODES[recipe.mode]
    chosen = choose(target, parameters, recipe.wrt)
    job = _Job(target, emitted, chosen, [widened(each) if each.name in chosen else each for each in parameters])
    job = dataclasses.replace(job, for_device=recipe.platform == "cuda")
    with compiling():
        try:
            program = job.derive()
        except DifferentiationError as refusal:
            advice = "\n".join([refusal.advice, *_advice_on_kinds(job)])
            raise DifferentiationError(refusal.reason, refusal.position, advice) from None
        except TypeError as error:
            raise UsageError(str(error)) from None
        if job.for_device:
            options = DeviceOptions(fused=True, standalone=True)
            module = print_device_module(program, emitted.mode, options, _defaults(job, program))
        else:
            printer = print_module if recipe.jit else print_portable_module
            module = printer(program, emitted.mode, _defaults(job, program))
        text = _with_native(module, program, job) if recipe.jit else module.text
    if module.supplied:
        raise DifferentiationError(
            f"the derivative of {target.name} needs {_described(module.supplied)}, which no import statement can reach",
            program.position,
            "Define it at the top level of a file whose name is an identifier that no other module has.",
        )
    return text


def _with_native(module: Module, program: Program, job: _Job) -> str:
    try:
        require_numba()
    except ModuleNotFoundError as error:
        raise UsageError(str(error)) from None
    from s2sad.native.module import NotNative, print_native_module

    try:
        native = print_native_module(program, job.emitted.mode)
        if not program.repeatable:
            raise NotNative("it has side effects")
    except NotNative as refusal:
        _warn_of_numpy(job.target.name, refusal.reason, refusal.position)
        return module.text
    for reason, position in native.notes:
        _warn_of_numpy(f"part of {job.target.name}", reason, position)
    return merged(module, native)


def _warn_of_numpy(what: str, reason: str, position: Position | None) -> None:
    where = f"\n    {position}: {position.text}" if position else ""
    print(f"s2sad: warning: {what} runs on NumPy, because {reason}{where}", file=sys.stderr)


@dataclass(frozen=True)
class _Job:
    target: Target
    emitted: EmittedMode
    wrt: tuple[str, ...]
    parameters: list[Parameter]
    for_device: bool = False

    def derive(self) -> Program:
        target, (arguments, wrt, request) = self.target, self._asked()
        call = Call(
            target.function,
            arguments,
            wrt,
            target.path,
            inline_inactive=False,
            module=target.module,
            for_device=self.for_device,
        )
        program, _ = derive(call, request)
        if program.always_raises:
            raise _always_raises(program)
        program.name = target.name
        return program

    def _asked(self) -> tuple[tuple[Argument, ...], tuple[str, ...], Request]:
        operator, single = self.emitted.operator, len(self.wrt) == 1
        arguments = [
            Argument(
                each.name,
                each.declaration,
                EVERY_LEAF if each.name in self.wrt and not operator else None,
                each.keyword,
            )
            for each in self.parameters
        ]
        if not operator:
            return tuple(arguments), self.wrt, Request(self.emitted.mode, single=single)
        if operator == "hvp":
            kinds = tuple(each.declaration for name in self.wrt for each in self.parameters if each.name == name)
            arguments.insert(1, Argument(direction_name(self.target.function.__code__), kinds[0] if single else kinds))
        recipe = recipe_for(operator, self.wrt[0] if single else self.wrt)
        return tuple(arguments), (), Request(Mode.VALUE, inner=(recipe,))

    def succeeds_with(self, kinds: dict[str, str]) -> bool:
        _, declared = parse_kinds(", ".join(f"{name}={kind}" for name, kind in kinds.items()))
        changed = [dataclasses.replace(p, declaration=declared.get(p.name, p.declaration)) for p in self.parameters]
        try:
            dataclasses.replace(self, parameters=changed).derive()
        except (DifferentiationError, TypeError):
            return False
        return True


def _always_raises(program: Program) -> DifferentiationError:
    positions = [op.origin.position for op in ops(program.body) if op.origin.position]
    return DifferentiationError(
        f"{program.name} raises an exception here for all arguments of these kinds",
        positions[-1] if positions else program.position,
        "Call it plainly to see the exception.",
    )


def _advice_on_kinds(job: _Job) -> list[str]:
    """Finds the arguments whose unknown kinds caused a refusal, by compiling with likely kinds in their place."""
    names = [parameter.name for parameter in job.parameters if not parameter.declared]
    for name in names:
        if kinds := [kind for kind in LIKELY_KINDS if job.succeeds_with({name: kind})]:
            how = f'annotate it, or add --args "{name}=KIND"'
            return [f"The argument {name} needs a kind: {how}. It compiles as {' or '.join(kinds)}."]
    for kind in LIKELY_KINDS if len(names) > 1 else ():
        if job.succeeds_with(dict.fromkeys(names, kind)):
            for name in list(names):
                if job.succeeds_with({other: kind for other in names if other != name}):
                    names.remove(name)
            return [f"Each of {', '.join(names)} needs a kind, such as {kind}: annotate them, or add --args."]
    return [f"Taken for any number or array, as --args gives no kind: {', '.join(names)}."] if names else []


def _defaults(job: _Job, program: Program) -> dict[str, str]:
    """The source of each default. One that is not a literal is read from the function."""
    function, texts = job.target.function, {}
    module = next(name for name, thing in program.roots.items() if thing is job.target.module)
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    for parameter in job.parameters:
        name = parameter.name
        if is_literal(parameter.default):
            texts[name] = repr(parameter.default)
        elif parameter.default is not EMPTY:
            by_position = name in positional
            place = (
                f"defaults__[{positional.index(name) - len(positional)}]" if by_position else f'kwdefaults__["{name}"]'
            )
            texts[name] = f"{module}.{job.target.path}.__{place}"
    return texts


def _described(supplied: dict[str, object]) -> str:
    return ", ".join(
        f"the module in {thing.__file__}"
        if isinstance(thing, types.ModuleType) and hasattr(thing, "__file__")
        else name
        for name, thing in supplied.items()
    )
