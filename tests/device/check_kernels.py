"""Fused kernels. On the stand-in NVRTC compiles each, and its own text runs on the host."""

import importlib
import math
import re
from pathlib import Path

import numpy as np
import pytest
from case import random_like
from checking import real
from helpers import assert_same, cupy, emitted, fetched, on_stand_in, sent, traffic

import s2sad
from s2sad.cuda.runtime import launching


@pytest.fixture(autouse=True)
def without_falling_back(monkeypatch):
    monkeypatch.setattr(launching, "fused_or_not", lambda fused, unfused, *args: fused(*args))


def kernels_of(module):
    return module.partition('CUDA_SOURCE = """')[2].partition('"""')[0]


def as_kind(x, dtype):
    return (x + 0.4j * np.cos(3 * x) if np.dtype(dtype).kind == "c" else x).astype(dtype)


CHAINS = {
    "real to real": (lambda a, x, b: np.tanh(a * x + b) * x, np.float32),
    "real to complex": (lambda a, x, b: np.exp(1j * (a * x + b)), np.float32),
    "complex to complex": (lambda a, x, b: np.conj(a * x) / (x * b), np.complex64),
    "complex to real": (lambda a, x, b: np.abs(a * x + b), np.complex64),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_broadcast_chain_is_one_kernel_each_way(name):
    f, dtype = CHAINS[name]
    args = tuple(as_kind(real(*shape), dtype) for shape in [(37, 1), (37, 11), (11,)])
    want, pull = s2sad.vjp(f, *args)
    direction = random_like(want, seed=1)
    given, cotangent = sent((args, direction))
    with traffic(launches=1):
        value, pullback = s2sad.vjp(f, *given, jit=True)
    with traffic(launches=1):
        found = pullback(cotangent)
    assert_same((value, found), (want, pull(direction)), 1e-5)


def of_reals(x, s):
    y = x / 2
    parts = np.exp(x) + np.exp2(x) + 10.0**x + np.expm1(x) + np.log(x) + np.log2(x) + np.log10(x) + np.log1p(x)
    parts += x**s + x**2.5 + x**-3 + x**0.5 + np.abs(x - 1) + np.cbrt(x) + np.hypot(x, y) + np.logaddexp(x, 0.1)
    parts += np.sinh(x) + np.cosh(x) + np.tanh(x) + np.arcsinh(x) + np.arccosh(1 + x) + np.arctanh(y) + np.square(x)
    parts += np.arcsin(y) + np.arccos(y * y) + np.arctan(x) + np.arctan2(x, 0.3) + np.reciprocal(x) + np.floor(x)
    parts += x % -0.3 + x // 0.3
    return np.sum(parts * np.where((x > 0.7) & ~(x > 1.2), np.maximum(x, 1.0), np.minimum(np.clip(x, 0.5, 1.4), s)))


def of_angles(x, s):
    return np.sum(np.sin(x * s) * np.cos(x) + np.tan(x / 2))


def of_complex(z, s):
    parts = np.exp(z) * np.log(z) + np.sqrt(-z) + np.sin(z) / np.cos(z) + np.tanh(z * s) + np.sign(z) + z**3 + z**-2
    return np.sum(np.real(parts) * np.imag(parts) + np.angle(z) * np.abs(parts) ** 2)


@pytest.mark.parametrize(
    ("f", "dtype"), [(of_reals, "f4"), (of_reals, "f8"), (of_angles, "f4"), (of_complex, "c8"), (of_complex, "c16")]
)
def test_each_function_agrees_with_numpy(f, dtype):
    x = as_kind(real(50), dtype)
    fused = s2sad.value_and_grad(f, jit=True)
    assert_same(fused(sent(x), 0.7), s2sad.value_and_grad(f)(x, 0.7), 2e-5 if dtype in ("f4", "c8") else 1e-12)
    planned = fused.source(sent(x), 0.7).partition("def fused_1")[2].partition("def unfused_1")[0]
    assert set(re.findall(r"np\.(\w+)", re.sub("#.*", "", planned))) <= {
        "zeros",
        "empty",
        "errstate",
        "float32",
        "float64",
        "complex64",
        "complex128",
    }


@on_stand_in
@pytest.mark.parametrize(("f", "dtype"), [(of_reals, "f4"), (of_angles, "f4"), (of_complex, "c8")])
def test_single_precision_kernels_have_no_double_arithmetic(f, dtype):
    from standin.kernels import compiled_by_nvrtc

    source = kernels_of(s2sad.grad(f, jit=True).source(sent(as_kind(real(50), dtype)), 0.7))
    ptx = compiled_by_nvrtc(source, launching.NVRTC_OPTIONS, "compute_90")
    assert "f32" in ptx and not [line for line in ptx.splitlines() if ".f64" in line and ".reg" not in line]


def test_single_precision_sines_hold_for_every_size_of_angle():
    sizes = np.geomspace(1e-30, 3e38, 3000)
    near_zeros = np.pi / 2 * np.concatenate([np.arange(1, 500), np.arange(63400, 63900)])
    x = np.concatenate([sizes, -sizes, near_zeros, [0, np.inf, -np.inf, np.nan]]).astype(np.float32)
    value, slope = fetched(s2sad.jvp(lambda x: 2 * np.sin(x), sent((x,)), sent((np.ones_like(x),)), jit=True))
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose([value / 2, slope / 2], [np.sin(x.astype(float)), np.cos(x.astype(float))], 3e-7)


def reductions(t):
    rows, columns = np.max(2 * t + 1, axis=(1, 2), keepdims=True), np.min(t * t, axis=0)
    return np.sum(np.sum(t - rows, axis=1) ** 2) + np.mean(columns**2) + np.sum(np.mean(t, axis=-1) ** 3)


@pytest.mark.parametrize("shape", [(2, 3, 5), (3, 70, 2), (40, 2, 33)])
def test_reductions_along_any_axes_with_fewer_threads_than_elements(shape, monkeypatch):
    monkeypatch.setattr(launching, "MOST_BLOCKS", 1)
    t = np.asfortranarray(real(*shape))
    assert_same(s2sad.value_and_grad(reductions, jit=True)(sent(t)), s2sad.value_and_grad(reductions)(t))


def stencil(x):
    inner = 100.0 * (x[1:] - x[:-1] ** 2) ** 2 + np.roll(x, 2)[::-1][1:] * np.diff(x)
    return np.sum(np.where(x[1:] > 1, np.log(x[1:] - 1), inner))


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("size", [1, 2, 300])
def test_slices_and_the_side_that_where_drops(size):
    x = real(size)
    assert_same(s2sad.value_and_grad(stencil, jit=True)(sent(x)), s2sad.value_and_grad(stencil)(x))


def test_kernels_are_planned_again_for_other_broadcast_axes():
    f = lambda a, b: np.sum(np.exp(a * b))  # noqa: E731
    fused = s2sad.grad(f, (0, 1), jit=True)
    for shapes in [[(3, 4), (3, 4)], [(3, 1), (1, 4)], [(5, 2), (5, 2)]]:
        args = [real(*shape, seed=k) for k, shape in enumerate(shapes)]
        assert_same(fused(*sent(args)), s2sad.grad(f, (0, 1))(*args))


def huber(x, scale):
    size = abs(x * scale)
    if size < 1:
        return 0.5 * size * size
    return math.sqrt(size - 1) + size - 0.5 if size > 1.2 else 0.5


def test_an_elementwise_function_is_one_kernel():
    def f(x, scale):
        return np.sum(s2sad.elementwise(huber)(x, scale))

    args = real(6, 5), real(5)
    given = sent(args)
    with traffic(launches=1):
        found = s2sad.value_and_grad(f, (0, 1), jit=True)(*given)
    assert "compiled for the GPU, with 1 fused kernel" in s2sad.grad(f, jit=True).explain(*given)
    assert_same(found, s2sad.value_and_grad(f, (0, 1))(*args))


def newton(a, power):
    x, steps = 1.0, 0
    while abs(x**power - a) > 1e-12:
        x, steps = x - (x**power - a) / (power * x ** (power - 1)), steps + 1
    for k in range(int(3 * a), 0, -1):
        if k % 3 == 0:
            break
        x += math.erf(a / k)
    return x * (steps > 0)


def series(z, unused):
    total = term = 1 + 0j
    for k in range(1, 6):
        term = term * np.conj(z) / k
        total += term
    return total


def indirect(x, y):
    return {"same": x, "other": y}["same" if x > 1 else "other"]


@pytest.mark.parametrize("f", [huber, newton, series])
def test_a_plain_call_of_an_elementwise_function_is_one_kernel(f):
    args = real(6, 1), 2 + real(5)
    given = sent(args)
    with traffic(launches=1):
        found = s2sad.elementwise(f)(*given)
    assert_same(found, s2sad.elementwise(f)(*args))
    with pytest.raises(s2sad.DifferentiationError, match="is a NumPy array"):
        s2sad.elementwise(f)(given[0], args[1])


def test_an_elementwise_function_that_fits_no_kernel_is_still_right():
    args = real(3), real(3, seed=1)
    assert_same(s2sad.elementwise(indirect)(*sent(args)), s2sad.elementwise(indirect)(*args))


@pytest.mark.parametrize(("f", "dtype"), [(newton, "f8"), (series, "c8")])
def test_an_elementwise_function_with_loops_is_one_kernel_each_way(f, dtype):
    mapped, args = s2sad.elementwise(f), (as_kind(real(6, 1), dtype), 2 + real(5))
    want, pull = s2sad.vjp(mapped, *args)
    given, cotangent = sent((args, direction := random_like(want, seed=1)))
    with traffic(launches=2):
        value, pullback = s2sad.vjp(mapped, *given, jit=True)
        found = pullback(cotangent)
    assert_same((value, found), (want, pull(direction)), 1e-5)


def through_a_view(x):
    y = np.ones(3)
    view = y[1:]
    view += x[1:]
    found = s2sad.elementwise(series)(y, 1.0)
    y[:] = 0
    return found


def through_a_closure(x):
    scale = x[0]
    return s2sad.elementwise(lambda v: series(v * scale, 0))(x) + s2sad.elementwise(series)(x[1], np.ones(3))


@pytest.mark.parametrize(
    "f", [through_a_view, through_a_closure, s2sad.jacobian(s2sad.elementwise(lambda v: series(v, 0).real))]
)
def test_an_elementwise_loop_loses_no_derivative(f):
    x = real(3)
    assert_same(s2sad.jvp(f, sent((x,)), sent((x,))), s2sad.jvp(f, (x,), (x,)))


def test_an_emitted_module_needs_only_cupy(tmp_path):
    (tmp_path / "model.py").write_text(
        "import numpy as np\n\ndef loss(w, x):\n    return np.sum(np.tanh(w * x) ** 2)\n"
    )
    modules = {}
    for target in ("cuda", "numpy"):
        options = "--args", "f32[:], f32[:,:]", "--target", target
        modules[target] = emitted(f"{tmp_path}/model.py:loss", tmp_path / f"for_{target}.py", *options)["grad_loss"]
    text = (tmp_path / "for_cuda.py").read_text()
    assert "__global__" in text and not re.search(r"(from|import) s2sad", text)
    x = real(3, 4).astype(np.float32)
    for w in (x[0], x[0, :1]):  # The second is broadcast in a way that the kernel was not planned for.
        assert_same(modules["cuda"](sent(w), sent(x)), modules["numpy"](w, x), 1e-5)
    with pytest.raises(ValueError, match="broadcast"):
        modules["cuda"](sent(x[0, :2]), sent(x))
    with pytest.raises(TypeError, match="x is a NumPy array"):
        modules["cuda"](sent(w), x)
    found = modules["numpy"](sent(w), sent(x))
    assert isinstance(found, cupy.ndarray)
    assert_same(found, modules["numpy"](w, x), 1e-5)


@pytest.mark.parametrize("name", ["mlp", "mixture", "lennard_jones", "calibration"])
def test_a_workload_of_the_race(name, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools" / "bench")
    race = importlib.import_module("gpu")
    function, args = race.WORKLOADS[name][0], race.sized_for_a_gpu(1e-4)[name]()
    assert_same(s2sad.grad(function, jit=True)(*sent(args)), s2sad.grad(function)(*args), 1e-4)
