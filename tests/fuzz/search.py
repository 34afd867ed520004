"""Looking for a program that breaks a property. Hypothesis makes the random choices, so that a failure shrinks."""

import contextlib
import tempfile
import warnings
from collections import Counter
from unittest import mock

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

import s2sad
from fuzz import idioms, lists, mixtures, objects, shaped, statements
from fuzz.program import load
from fuzz.properties import Unsuitable, check
from s2sad.cache.entries import Lookup
from s2sad.finishing import passes

FAMILIES = (statements, statements, statements, shaped, shaped, lists, objects, mixtures, idioms)
EXTRAS = ("",) * 24 + ("pullback", "checkpoint", "jacobian", "second", "second", "over_forward", "hessian")
NATIVE = ("native_pair", "native_gradient") * 2 + ("native_tangent", "native_pullback")
DTYPES = (np.float64, np.float64, np.float64, np.complex128, np.complex128, np.float32, np.complex64)
REFUSALS = ("reads back its own writes", "scaled computes with differentiated values")
"""NumPy's own result is then an accident of its loops. Or a generator that began without derivatives has met one."""


@contextlib.contextmanager
def guarded_forms_only():
    """With its quick forms, a module runs the guarded ones only after a NaN. Skipping the cache too saves time."""
    with mock.patch.object(passes, "MOST_OPERATIONS_TWICE", 0), mock.patch.object(Lookup, "keep", lambda *_: None):
        yield


def search(count, start, extras=EXTRAS, shrink=True):
    """Counts the outcomes of distinct programs. A failure is raised with its source."""
    outcomes = {}

    @seed(start)
    @settings(
        max_examples=count,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        phases=[Phase.generate, *[Phase.shrink] * shrink],
    )
    @given(st.randoms(note_method_calls=False, use_true_random=False))
    def holds(random):
        family, dtype, extra = map(random.choice, (FAMILIES, DTYPES, extras))
        source, args, wrt = family.program(random, dtype)
        # A change to a list that is not differentiated is a side effect, which the next call would see.
        wrt = tuple(i for i in wrt if isinstance(args[i], list) or random.randrange(4) < 3) or wrt
        if source in outcomes:
            return
        try:
            with contextlib.nullcontext() if extra or random.randrange(3) == 0 else guarded_forms_only():
                outcomes[source] = (check(load(source, folder), args, wrt, extra), extra)
        except Unsuitable as why:
            outcomes[source] = (f"left out: it {why}", "")
        except Exception as error:
            if isinstance(error, s2sad.DifferentiationError) and any(each in error.reason for each in REFUSALS):
                outcomes[source] = ("refused", "")
                return
            layouts = [(type(arg).__name__, np.shape(arg), np.asarray(arg).strides) for arg in args]
            error.add_note(f"{source}\n{extra or 'first order'}, {dtype.__name__}, for {wrt}: {layouts}")
            raise

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        holds()
    return Counter(
        word for outcome, extra in outcomes.values() for word in (outcome, extra and f"also {extra}") if word
    )
