"""The quick forms of a derivative give what the plain one gives, at awkward sizes and with NaN too."""

import random
import warnings

import numpy as np

import s2sad
from fuzz.program import load
from fuzz.shaped import SHAPES, Author


def calls(seed, is_complex):
    """Ordinary sizes, the smallest ones, sizes that are cut into chunks, values that are not finite, and broadcasts."""
    rng = np.random.default_rng(seed)

    def arguments(steps, spoil=(), **sizes):
        arrays = [rng.standard_normal([sizes[axis] for axis in shape]) for shape in SHAPES.values()]
        arrays = [x + 0.5j * rng.standard_normal(x.shape) for x in arrays] if is_complex else arrays
        # Every third program gets arrays in Fortran's order, or with gaps.
        arrays = (
            [np.repeat(x, 2)[::2] if x.ndim == 1 else np.asfortranarray(x) for x in arrays] if seed % 3 == 2 else arrays
        )
        for k, value in enumerate(spoil):
            arrays[2 * (k % 2)].flat[rng.integers(arrays[0].size)] = value
        return [*arrays, rng.integers(-sizes["n"], max(sizes["n"], 1), 4), steps]

    yield "ordinary", arguments(2, n=5, m=11, k=3)
    yield "small", arguments(3, n=2, m=1, k=2)
    yield "empty", arguments(0, n=3, m=2, k=0)
    yield "large", arguments(1, n=1500, m=70, k=2)
    if not is_complex:
        yield "not finite", arguments(1, (np.nan, np.inf, 0.0, -0.0), n=6, m=9, k=2)
    stretched = arguments(2, n=4, m=3, k=2)
    stretched[2] = stretched[2][:1]
    yield "stretched", stretched


def outcome(gradient, args):
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            found = gradient(*args)
    except (ValueError, IndexError) as error:
        return type(error)
    return found


def assert_close(got, expected, title):
    if isinstance(expected, tuple):
        for one, other in zip(got, expected, strict=True):
            assert_close(one, other, title)
    elif isinstance(expected, type):
        assert got is expected, title
    else:
        scale = np.max(np.abs(expected), initial=1.0, where=np.isfinite(expected))
        np.testing.assert_allclose(got, expected, rtol=1e-7, atol=1e-9 * scale, err_msg=title, strict=True)


def operator_for(seed, program, **options):
    """One of the four ways to differentiate, as a function of the arguments."""
    wrt = (0, 1, 2, 3, 4)

    def pulled(*args):
        value, pullback = s2sad.vjp(program, *args, argnums=wrt, **options)
        pullback(1.0)
        return value, pullback(0.5)

    def pushed(*args):
        return s2sad.jvp(program, args, (*(np.ones_like(each) for each in args[:5]), None, None), **options)

    both, gradient = (make(program, wrt, **options) for make in (s2sad.value_and_grad, s2sad.grad))
    return (both, gradient, pulled, gradient, pushed, both, gradient)[seed % 7]


def guarded(program, *, with_value):
    """The function that the quick ones call after a NaN. A module with few products has only that one."""

    def call(*args):
        names = {}
        exec(operator_for(0, program).source(*args), names)
        found = names.get("guarded_value_and_grad_f", names["value_and_grad_f"])(*args)
        return found if with_value else found[1]

    return call


def compare(seed, folder, *, jit):
    """Native code against NumPy's, or, without `jit`, NumPy's unguarded gradient against its guarded one."""
    is_complex = seed % 5 == 4
    program = load(Author(random.Random(seed), is_complex).text, folder)
    if jit:
        tested, reference = operator_for(seed, program, jit=True, strict=True), operator_for(seed, program)
    else:
        tested, reference = operator_for(seed % 2, program, strict=True), guarded(program, with_value=seed % 2 == 0)
    said = ""
    for title, args in calls(seed, is_complex):
        assert_close(outcome(tested, args), expected := outcome(reference, args), title)
        if title == "ordinary" and hasattr(tested, "explain") and not isinstance(expected, type):
            said = tested.explain(*args)
    return said
