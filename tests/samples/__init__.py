"""Calls that exercise the templates. Each file here matches one in templates/."""

import dataclasses
from collections.abc import Callable

SAMPLES = []


@dataclasses.dataclass(frozen=True)
class Sample:
    function: object
    call: Callable
    args: tuple
    complex_too: bool


def sample(functions, call, *args, complex_too=True):
    """Check `call(f, *args)` for each f in `functions`, with respect to every float in `args`.

    With `complex_too` it is checked again with complex arguments. `call` may be None for `f(*args)`. A function
    that is a string stands for the array method of that name.
    """
    for function in functions if isinstance(functions, list) else [functions]:
        SAMPLES.append(Sample(function, call or (lambda f, *args: f(*args)), args, complex_too))
