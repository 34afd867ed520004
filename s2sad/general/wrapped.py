"""Recording a call of something that s2sad made: a derivative, a linear map, or a function with its own rule."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from s2sad.general import functions
from s2sad.general.device_scalars import is_integer, with_host_integers
from s2sad.general.linearity import Linearity
from s2sad.general.objects import SCALARS, Arrays, bytes_of
from s2sad.general.pairs import Pair
from s2sad.general.recorder import Recorder
from s2sad.general.recording import Recording, Tape
from s2sad.general.writes import differ
from s2sad.points import Derived
from s2sad.signatures import call_of, callee_of
from s2sad.templates import buffers, mapping, rules
from s2sad.trees import leaves_of, map_leaves, replacing_leaves, with_leaves
from s2sad.wrappers import Checkpointed, Custom, CustomJvp, CustomVjp, Elementwise, LinearMap, Wrapper

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
FORWARDER: Any = call_of


def call_wrapper(recorder: Recorder, wrapper: Wrapper | LinearMap, args: Arguments, kwargs: Keywords) -> Any:
    recording = recorder.recording
    if not (recording.escaped or recording.reaches(args, kwargs, wrapper)):
        if recording.writes and isinstance(wrapper, Custom):
            return recorder.call(wrapper.primal, *args, **kwargs)
        return functions.untouched(recorder, wrapper, args, kwargs)
    if isinstance(wrapper, LinearMap):
        return _apply_linear(recorder, wrapper, *args, **kwargs)
    root = callee_of(inspect.unwrap(wrapper.primal)).function
    outcome = functions.compile_call(recorder, FORWARDER, (wrapper, *args), kwargs, root.__code__)
    if isinstance(outcome, Pair):
        recorder.notes.setdefault(root.__code__, (root, None))
        result = functions.run_pair(recorder, outcome, FORWARDER, (wrapper, *args), kwargs)
        if result is not functions.FAILED:
            return result
    if isinstance(wrapper, Custom):
        return _by_rule(recorder, wrapper, args, kwargs)
    if isinstance(wrapper, Checkpointed) and not isinstance(outcome, Pair):
        recorder.kept_whole = recorder.kept_whole or outcome
    if isinstance(wrapper, Elementwise) and not kwargs:
        return recorder.call(mapping.mapped, wrapper.primal, args)
    method = Derived.__call__ if isinstance(wrapper, Derived) else type(wrapper).__call__
    return recorder.step_through(method, (wrapper, *args), kwargs)


def _one_level_out(recorder: Recorder, function: Callable[..., Any], /, *args: Any) -> Any:
    """Call as if the innermost derivative were not being taken."""
    outer, run = recorder.recording.outer, recorder.recording.version_of(function)
    with recorder.using(outer or Tape()):
        return recorder.call(function, *args) if outer else run(*args)


class _Idle(Tape):
    """Code has its plain meaning here, and the recorder only takes note of what it writes on a GPU."""

    stepwise = True

    @property
    def escaped(self) -> bool:
        return False


def _with_writes_noted(recorder: Recorder, function: Callable[..., Any], /, *args: Any) -> Any:
    if recorder.recording.outer or not recorder.recording.devices:
        return _one_level_out(recorder, function, *args)
    args, _ = with_host_integers(recorder, (args, function))
    with recorder.using(_Idle()):
        return recorder.call(function, *args)


def _frozen(recorder: Recorder, tree: Any) -> Any:
    """Fresh copies, which have only the derivatives of the levels further out."""

    def copy(leaf: Any, *_: Any) -> Any:
        if isinstance(leaf, Arrays.types) and not is_integer(recorder, leaf):
            return _one_level_out(recorder, buffers.private_copy, leaf)
        return _one_level_out(recorder, buffers.distinct, leaf) if type(leaf) in SCALARS else leaf

    return map_leaves(copy, tree, "an argument", rest=copy)


def _attach(recording: Recording, value: Any, sources: Sequence[Any], push: Any, pull: Any) -> Any:
    recording.linear(push, pull, list(sources), list(leaves_of(value)))
    return value


def _apply_linear(recorder: Recorder, linear: LinearMap, given: Any) -> Any:
    recording = recorder.recording
    parts = recorder.call(rules.checked, linear.source, given, "the argument")
    value = _one_level_out(recorder, linear, with_leaves(linear.source, _frozen(recorder, parts)))

    def through(function: Any, like: Any) -> Any:
        return lambda ds: leaves_of(recording.apply(function, with_leaves(like, ds)))

    return _attach(recording, value, parts, through(linear, linear.source), through(linear.transposed, linear.target))


def _by_rule(recorder: Recorder, wrapper: Custom, args: Arguments, kwargs: Keywords) -> Any:
    recording, name = recorder.recording, getattr(wrapper, "__name__", "a function with a custom rule")
    bound = inspect.signature(wrapper.primal).bind(*args, **kwargs)
    bound.apply_defaults()
    if bound.kwargs:
        raise TypeError(f"{name} has a custom rule, so all of its arguments must be able to go by position")
    args, fixed = bound.args, wrapper.nondiff_argnums
    others, covered = rules.split(args, fixed)
    uncovered: list[Any] = []
    map_leaves(lambda *_: None, covered, "an argument", rest=uncovered.append)
    if recording.varies(wrapper, others, uncovered):
        reason = f"{name} uses a differentiated value that is not one of the arguments that its rule covers"
        recorder.refuse(reason, "Pass that value to it as an argument.")
    if not recording.varies(covered):
        return _with_writes_noted(recorder, wrapper, *args)
    if (wrapper.rule if isinstance(wrapper, CustomJvp) else getattr(wrapper, "backward", None)) is None:
        recorder.refuse(f"{name} has no rule yet", "Give it one with defjvp or defvjp.")
    frozen = tuple(arg if i in fixed else _frozen(recorder, arg) for i, arg in enumerate(args))
    is_written = _write_test(recording, leaves_of(frozen))
    by_rule = _by_forward_rule if isinstance(wrapper, CustomJvp) else _by_backward_rule
    value = by_rule(recorder, wrapper, frozen, covered)  # type: ignore[arg-type]
    if is_written():
        recorder.refuse(f"{name} or its rule writes an argument", "Have it return the new values instead.")
    return value


def _write_test(recording: Recording, leaves: Sequence[Any]) -> Callable[[], bool]:
    """On a GPU it compares only the arrays that may have been written since now."""
    writes = recording.writes
    on_gpu = [(leaf, leaf.copy()) for leaf in leaves if writes and type(leaf) is Arrays.device]
    on_host = [(leaf, bytes_of(leaf)) for leaf in leaves if not (writes and type(leaf) is Arrays.device)]
    start = writes.now() if writes else 0

    def is_written() -> bool:
        in_doubt = [(leaf, before) for leaf, before in on_gpu if writes and writes.since(start, leaf)]
        return any(bytes_of(leaf) != before for leaf, before in on_host) or differ(in_doubt)

    return is_written


def _value(recorder: Recorder, wrapper: Custom, frozen: Arguments, by_rule: Any) -> Any:
    """The levels further out must meet the rule too."""
    outer = recorder.recording.outer
    return _frozen(recorder, _one_level_out(recorder, wrapper, *frozen) if outer and outer.varies(frozen) else by_rule)


def _by_forward_rule(recorder: Recorder, wrapper: CustomJvp, frozen: Arguments, covered: Arguments) -> Any:
    """The arguments play their own tangents. The derivative of what the rule makes of those is the rule itself."""
    given = rules.split(frozen, wrapper.nondiff_argnums)
    recording = recorder.recording

    def scaled(scale: float) -> list[Any]:
        return [recorder.call(np.multiply, scale, leaf) for leaf in leaves_of(covered)]

    def rule(stand_ins: list[Any]) -> Any:
        return recorder.step_through(rules.by_forward_rule, (wrapper.rule, *given, with_leaves(covered, stand_ins)), {})

    (by_rule, tangent), is_plainly_linear = _followed(recording, rule, scaled(1.0))
    if not is_plainly_linear:
        idle = Tape()
        if recording.devices:
            idle.use_device()
        with recorder.using(idle):
            opposite = rule(scaled(-2.0))[1]
        for once, twice in zip(leaves_of(tangent), leaves_of(opposite), strict=True):
            if np.any(np.abs(twice + 2 * once) > 1e-3 * recording.version_of(np.max)(np.abs(once), initial=0)):
                reason = f"the rule of {wrapper.primal.__name__} is not linear in its tangents"
                recorder.refuse(reason, "Use custom_vjp.")
    value = _value(recorder, wrapper, frozen, by_rule)
    return _attach(recording, value, leaves_of(tangent), tuple, tuple)


def _followed(recording: Recording, rule: Callable[[list[Any]], Any], stand_ins: list[Any]) -> tuple[Any, bool]:
    """What a rule gives, and on a GPU whether each of its steps is linear in what came from the stand-ins."""
    if not recording.devices:
        return rule(stand_ins), False
    for each in stand_ins:
        recording.vary(each)
    recording.rules.append(linearity := Linearity(recording.varies))
    try:
        return rule(stand_ins), linearity.is_plain
    finally:
        recording.rules.pop()


def _by_backward_rule(recorder: Recorder, wrapper: CustomVjp, frozen: Arguments, covered: Arguments) -> Any:
    recording = recorder.recording
    assert wrapper.forward
    if recording.devices and not recording.outer:
        frozen, _ = with_host_integers(recorder, (frozen, wrapper))
    returned = _with_writes_noted(recorder, wrapper.forward, *frozen)
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise TypeError("a forward rule given to defvjp must return a pair: (value, residuals)")
    value, residuals = _value(recorder, wrapper, frozen, returned[0]), returned[1]
    others, primals = rules.split(frozen, wrapper.nondiff_argnums)
    like = replacing_leaves(value, leaves_of(value))

    def pull(ds: Sequence[Any]) -> Any:
        cotangent = with_leaves(
            like, [recording.apply(buffers.derivative_like, *pair) for pair in zip(ds, leaves_of(like), strict=True)]
        )
        own = replacing_leaves(residuals, [recording.apply(buffers.snapshot, leaf) for leaf in leaves_of(residuals)])
        return recording.apply(rules.by_backward_rule, wrapper.backward, others, primals, own, cotangent)

    residuals = _frozen(recorder, residuals)
    return _attach(recording, value, leaves_of(covered), None, pull)
