"""Every way of differentiating a program agrees with finite differences, and with every other."""

import copy
import importlib.util
import tempfile
import warnings
from pathlib import Path

import numpy as np
import run
import stepwise
from case import Case, flat, random_like
from checking import real
from hypothesis import HealthCheck, assume, given, seed, settings
from hypothesis import strategies as st

import s2sad
from fuzz.programs import sources

WRT = (0, 1, 2, 3)
WAYS = ("general", "checkpoint", "second", "jacobian")


@st.composite
def arguments(draw):
    dtype = draw(st.sampled_from([np.float64, np.float64, np.complex128, np.float32]))

    def numbers(*shape, seed):
        return np.asarray(real(*shape, seed=seed) + 0.2j * real(*shape, seed=seed + 5) * (dtype is np.complex128))

    a, b, matrix, p = (
        (each if dtype is np.complex128 else each.real).astype(dtype)
        for each in (numbers(4, seed=0), numbers(4, seed=1), numbers(4, 4, seed=2), numbers(seed=3))
    )
    b = b[::-1] if draw(st.booleans()) else b
    return a, b, np.asfortranarray(matrix) if draw(st.booleans()) else matrix, p if draw(st.booleans()) else p[()]


def load(source, folder):
    path = Path(tempfile.mkstemp(".py", "program_", folder)[1])
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.f


def agree(what, found, expected, single):
    scale = np.max(np.abs(flat(expected)), initial=1)
    np.testing.assert_allclose(flat(found), flat(expected), 0, (1e-3 if single else 1e-9) * scale, err_msg=what)


def check(f, args, way):
    """The reference is the compiled path, which is compared with differences in double precision."""
    single, case = args[0].dtype == np.float32, Case(f, args, WRT, None, False)
    value, before = f(*copy.deepcopy(args)), copy.deepcopy(args)
    assume(abs(value) < 1e3)
    if not single:
        run.reverse(s2sad, case, {})
    gradient, tangents = s2sad.grad(f, WRT)(*args), random_like(args, seed=2)
    assume(np.max(np.abs(flat(gradient))) < 1e3)
    slope = flat(gradient) @ flat(tangents)
    agree("forward", s2sad.jvp(f, args, tangents), (value, slope), single)
    if way == "general":
        with stepwise.forced():
            agree("general, reverse", s2sad.value_and_grad(f, WRT)(*args), (value, gradient), single)
            agree("general, forward", s2sad.jvp(f, args, tangents), (value, slope), single)
    elif way == "checkpoint":
        _, pull = s2sad.vjp(f, *args, checkpoint=True)
        agree("checkpoint", [pull(1.0), pull(1.0)], [gradient] * 2, single)
    elif way == "jit":
        agree("jit", s2sad.value_and_grad(f, WRT, jit=True)(*args), (value, gradient), single)
    elif way == "second":
        product = s2sad.jvp(s2sad.grad(f, WRT), args, tangents)[1]
        agree("reverse over reverse", s2sad.vjp(s2sad.grad(f, WRT), *args)[1](tangents), product, single)
        run.second(s2sad, case, {})
    elif not np.iscomplexobj(args[0]):
        agree("batched", s2sad.jacobian(f, WRT, backend=s2sad.backends.Forward())(*args), gradient, single)
    np.testing.assert_array_equal(flat(args), flat(before), "the arguments were changed")


def fuzz(count, start, ways=WAYS):
    """Gives how many programs were checked. A failure is shrunk, and raised with its source."""
    checked = set()

    @seed(start)
    @settings(max_examples=count, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(sources(), arguments(), st.sampled_from(ways))
    def holds(source, args, way):
        try:
            check(load(source, folder), args, way)
        except s2sad.DifferentiationError as refusal:
            assume("reads back its own writes" not in refusal.reason)
            raise
        except Exception as error:
            error.add_note(source.partition("def f(")[2])
            raise
        checked.add(source)

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        holds()
    return len(checked)
