"""Looking for a program that breaks a property. Hypothesis makes the random choices, so that a failure shrinks."""

import tempfile
import warnings
from collections import Counter

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

import s2sad
from fuzz import shaped, statements
from fuzz.program import load
from fuzz.properties import Unsuitable, check

EXTRAS = ("",) * 12 + ("pullback", "checkpoint", "jacobian", "second")
DTYPES = (np.float64, np.float64, np.float64, np.complex128, np.complex128, np.float32, np.complex64)
REFUSALS = ("reads back its own writes",)
"""NumPy's own result is then an accident of its loops."""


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
        family, dtype, extra = map(random.choice, ([statements, statements, shaped], DTYPES, extras))
        source, args, wrt = family.program(random, dtype)
        if source in outcomes:
            return
        try:
            outcomes[source] = (check(load(source, folder), args, wrt, extra), extra)
        except Unsuitable as why:
            outcomes[source] = (f"left out: it {why}", "")
        except Exception as error:
            if isinstance(error, s2sad.DifferentiationError) and any(each in error.reason for each in REFUSALS):
                outcomes[source] = ("refused", "")
                return
            error.add_note(f"def f({source.partition('def f(')[2]}\n{extra or 'first order'} at {args!r}")
            raise

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        holds()
    return Counter(
        word for outcome, extra in outcomes.values() for word in (outcome, extra and f"also {extra}") if word
    )
