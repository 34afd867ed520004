"""Library code that treats one value as a case of its own, and so loses its derivative exactly there.

Such a function is still differentiated from its source, but is refused if a number that is at such a value varies.
"""

import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from s2sad.registry import composite, recorded
from s2sad.templates import Array

Cases = Iterator[tuple[Array, Array]]
"""Numbers, each with a mask of where they are at a special value. A generator is never compiled, so only the general
path meets a guard, and a call without derivatives is left as it is."""
ADVICE = "Take the derivative a little away from this point, or write the formula out."


def check_at_special_value(numbers: Array, reason: str) -> None:
    """The recorder takes this call over if the numbers are tracked."""


@recorded(check_at_special_value)
def refuse_if_varied(recorder: Any, numbers: Array, reason: str) -> None:
    """A tracked array may hold constants, such as padding."""
    # Every compilation loads this file, and few need the general path.
    from s2sad.general import callbacks
    from s2sad.general.recording import Tangents, Tape

    recording = recorder.recording
    if isinstance(recording, Tape):
        weights = np.random.default_rng(0).uniform(1, 2, 2 * numbers.size)
        seed = weights.view(complex) if np.iscomplexobj(numbers) else weights[::2]
        with np.errstate(all="ignore"):
            adjoints = callbacks.swept(recording, numbers, seed)
        slopes = [*adjoints.scalars.values(), *(shadow for _, shadow in adjoints._views.values())]
    else:
        slopes = [recording.tangents.get(numbers) if isinstance(recording, Tangents) else 1]
    if any(map(np.any, slopes)):
        recorder.refuse(reason, ADVICE)


def varies_in_compiled_code(*values: Any) -> bool:
    """The compiler answers this itself. It is false for a call from the general path, which knows what is constant."""
    return False


def refuse_at(cases: Callable[..., Cases], what: str, *functions: Any, compiled: Any = None) -> None:
    """`cases` gets the arguments of a call. A function that this version of the library lacks is None.

    `compiled` is a guard that the compiler can follow. It gets the function's source before the arguments.
    """
    for function in filter(None, functions):
        _guard(function, cases, what, compiled)


def source_of(function: Any) -> Any:
    """A copy has no template, so a call of it is differentiated from its source."""
    python = getattr(function, "_implementation", function)
    source = types.FunctionType(python.__code__, python.__globals__, None, python.__defaults__, python.__closure__)
    source.__kwdefaults__ = python.__kwdefaults__
    return source


def _guard(function: Any, cases: Callable[..., Cases], what: str, compiled: Any) -> None:
    source = source_of(function)
    reason = f"{function.__qualname__} treats {what} as a case of its own, and loses the derivative there"

    @composite(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        if compiled and varies_in_compiled_code(args, kwargs):
            return compiled(source, *args, **kwargs)
        for numbers, special in cases(*args, **kwargs):
            if np.any(special):
                numbers, special = np.broadcast_arrays(numbers, special)
                check_at_special_value(numbers[special], reason)
        return source(*args, **kwargs)
