"""Bounded memory."""

import dis
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import run
from checking import assert_right, real
from numpy.testing import assert_allclose

import s2sad
from s2sad import DifferentiationError, checkpoint, grad

CASES = Path(run.__file__).with_name("cases")
LOOPS = {
    name: case
    for file in ("core.py", "mutation.py")
    for name, case in run.load(CASES / file).items()
    if "FOR_ITER" in dis.Bytecode(case.function).dis() or "while" in name
}


def heat(kappa, u0, steps):
    u = u0.copy()
    inner = u[1:-1]
    for _ in range(steps):
        inner += kappa * (u[2:] + u[:-2] - 2 * inner)
    return np.sum(u**2)


def until_cold(kappa, u, steps):
    taken = 0
    while True:
        u, taken = u - kappa[0] * 1e-3 * np.sin(u), taken + 1
        if taken == steps:
            return np.sum(u**2)


def records_sensors(kappa, u, steps):
    traces = np.zeros((steps, 10))
    for step in range(steps):
        u[1:-1] += kappa * (u[2:] + u[:-2] - 2 * u[1:-1])
        traces[step] = u[::100]
    return np.sum(traces**2)


def peak_of(function, *args):
    function(*args)
    tracemalloc.start()
    try:
        return function(*args), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("function", [heat, until_cold, records_sensors])
def test_memory_grows_with_the_root_of_the_steps(function):
    args = 0.1 * real(998), real(1000), 2500
    (expected, whole), (found, bounded) = (peak_of(grad(function, checkpoint=each), *args) for each in (False, True))
    assert_allclose(found, expected, rtol=1e-12)
    assert bounded < whole / 10


def test_forward_mode_keeps_no_steps():
    kappa, u = 0.1 * real(998), real(1000)
    assert peak_of(s2sad.jvp, heat, (kappa, u, 1600), (kappa, None, None))[1] < 30 * u.nbytes
    (expected, whole), (found, bounded) = (
        peak_of(s2sad.hvp(heat, checkpoint=each), kappa, kappa, u, 1600) for each in (False, True)
    )
    assert_allclose(found, expected, rtol=1e-12)
    assert bounded < whole / 5


@pytest.mark.exhaustive
@pytest.mark.parametrize("steps", [0, 1, 2, 4, 5, 9, 10])
@pytest.mark.parametrize("jit", [False, True])
def test_any_number_of_steps(steps, jit):
    args = 0.1 * real(3), real(5), steps
    gradient = grad(heat, (0, 1), checkpoint=True, jit=jit)
    for found, expected in zip(gradient(*args), grad(heat, (0, 1))(*args), strict=True):
        assert_allclose(found, expected, rtol=1e-12)
    assert gradient.explain(*args).endswith("native" if jit else "compiled")


@pytest.mark.filterwarnings("ignore:nothing is recomputed")
@pytest.mark.parametrize("name", LOOPS)
def test_the_cases_with_loops(name):
    run.reverse(s2sad, LOOPS[name], {"checkpoint": True})


def swaps_and_makes_arrays(x):
    a, b = x * 1, x * 2
    for i in range(10, 1, -1):
        a[1:] = np.sin(b[:-1] * i) + a[1:]
        a, b = b, (a * a[0] if i % 3 else a)
    b[0] = a[1]
    return a, b


def keeps_a_history(x):
    losses, frames = [], []
    for i in range(7):
        x = np.sin(x) * 1.5
        frames.append(np.arange(3.0) * i)
        if i % 2:
            losses.append(x @ x)
    return np.array(losses) * frames[3]


def stores_between_reads(x):
    history, seen = np.outer(np.arange(7.0), x), x * 1
    before, view = np.sum(np.sin(history)), seen[::-1]
    for i in range(1, 7):
        x = np.sin(x * view)
        history[i] = seen[:] = x
    return before * history**2


@pytest.mark.parametrize("function", [swaps_and_makes_arrays, keeps_a_history, stores_between_reads])
def test_aliases_and_lists(function):
    assert_right(function, real(3), checkpoint=True, strict=True)


def noisy_step(x, rng):
    print("step")
    noise = rng.normal(size=x.shape)
    noise *= 0.1
    return np.sin(x * noise + x)


@pytest.mark.parametrize("whole_loop", [False, True])
def test_draws_and_prints_happen_once(whole_loop, capsys):
    def walk(x, rng, step):
        for _ in range(7):
            x = step(x, rng)
        return np.sum(x)

    generators = [np.random.default_rng(0) for _ in range(2)]
    step = noisy_step if whole_loop else checkpoint(noisy_step)
    found = grad(walk, checkpoint=whole_loop, strict=True)(real(3), generators[0], step)
    assert capsys.readouterr().out == "step\n" * 7
    assert_allclose(found, grad(walk)(real(3), generators[1], noisy_step), rtol=1e-14)
    assert generators[0].random() == generators[1].random()


def test_what_cannot_be_repeated_is_not():
    calls = []

    def counted(x):
        for _ in range(5):
            calls.append(None)
            x = np.sin(x)
        return x

    with pytest.raises(DifferentiationError, match=r"test_checkpoints.py:\d+: this cannot be recomputed"):
        grad(counted, checkpoint=True, strict=True)(1.0)
    for gradient in (grad(counted, checkpoint=True), grad(checkpoint(counted))):
        calls.clear()
        with pytest.warns(RuntimeWarning, match="nothing is recomputed"):
            found = gradient(1.0)
        assert len(calls) == 5
        assert found == grad(counted)(1.0)


@checkpoint
def block(x, w):
    for _ in range(30):
        x = np.tanh(x * w)
    return x


@checkpoint
def writes(u, w):
    u[1:] *= np.sin(u[:-1] * w)
    return block(u, w) if w > 0 else u[::2]


def test_a_recomputed_method():
    class Model:
        gain = 2.0

        @checkpoint
        def layer(self, x):
            return np.sin(self.gain * x)

    model = Model()
    assert_right(lambda x: model.layer(model.layer(x)), real(3), strict=True)


def test_a_recomputed_function_keeps_only_its_inputs():
    def deep(w, x, layer):
        for _ in range(30):
            x = layer(x, w)
        return np.sum(x)

    (expected, whole), (found, bounded) = (peak_of(grad(deep), 1.2, real(1000), each) for each in (block.primal, block))
    assert found == pytest.approx(expected, rel=1e-12)
    assert bounded < whole / 5


@pytest.mark.parametrize("w", [1.2, -1.2])
def test_recomputed_functions_that_write_and_nest(w):
    def f(x, w):
        y = writes(x, w)
        y *= 2
        return writes(x, w), y * 1, x

    assert_right(f, real(3), w, wrt=(0, 1), strict=True)
    assert_right(grad(lambda x, w: np.sum(f(x, w)[0])), real(3), w, wrt=(0, 1))


def test_a_decorated_method_compiles():
    class Model:
        scale = 3.0

        @s2sad.checkpoint
        def block(self, x):
            return np.sin(self.scale * x)

        @s2sad.grad
        def slope(self, x):
            return np.sum(self.scale * x**3)

        def loss(self, x):
            return np.sum(self.block(x) + self.slope(x))

    x = np.array([0.2, 0.7])
    np.testing.assert_allclose(s2sad.grad(Model().loss, strict=True)(x), 3 * np.cos(3 * x) + 18 * x)


@pytest.mark.parametrize("jit", [False, True])
def test_a_second_run_sees_the_strides_of_the_first(jit):
    def flattened(M):
        total = 0.0
        for _ in range(3):
            total += np.sum(np.cos(M.ravel()[4:8] * total + 1))
        M[0, 0] += 1
        return total + np.sum(np.sin(M))

    M = np.flip(real(4, 4))
    assert_allclose(s2sad.grad(flattened, checkpoint=True, jit=jit)(M), s2sad.grad(flattened)(M), rtol=1e-12)
