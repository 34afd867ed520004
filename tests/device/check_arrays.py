"""Placement, CuPy's own names, the operators, and each place where CuPy differs from NumPy."""

from pathlib import Path

import numpy as np
import pytest
import scipy.special
import stepwise
from checking import real
from helpers import ON_A_GPU, assert_right, assert_same, cupy, emitted, fetched, on_stand_in, sent, traffic

import s2sad
from s2sad.backends import FiniteDifference, Forward, Reverse

X, M = real(4), real(3, 4)


def layer(w, m, scale):
    hidden = np.zeros(len(m), w.dtype)
    hidden[1:] += np.tanh(m @ w * scale)[1:]
    return np.mean(np.where(hidden > 0.1, np.exp(hidden), hidden) ** 2) + np.max(w) * w[0] + np.sum(w[np.argsort(w)])


@pytest.mark.parametrize("jit", [False, True])
def test_nothing_is_transferred_or_waited_for(jit):
    gradient, args = s2sad.value_and_grad(layer, jit=jit), sent((X, M, 0.2))
    with traffic():
        found = gradient(*args)
    assert_same(found, s2sad.value_and_grad(layer)(X, M, 0.2))


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_single_precision_stays_and_a_python_scalar_joins(dtype, options):
    def f(z, scale):
        return np.sum(np.abs(np.exp(z * scale) - np.ones(4, z.dtype) / 3) ** 2)

    z = (X + 0.5j if dtype is np.complex64 else X).astype(dtype)
    found = s2sad.grad(f, (0, 1), **options)(sent(z), 0.3)
    assert isinstance(found[0], cupy.ndarray) and type(found[1]) is float
    assert_same(found, s2sad.grad(f, (0, 1))(z, 0.3), 1e-5)


def test_cupy_names_meet_the_same_templates(options):
    import cupyx.scipy.special

    def f(x):
        xp = cupy.get_array_module(x) if not options["strict"] else cupy
        total = cupy.zeros(2)
        cupy.add.at(total, cupy.array([0, 1, 1, 0]), xp.sin(x))
        return cupy.linalg.norm(total) + cupy.sum(cupyx.scipy.special.expit(x)) * (
            2 if isinstance(x, cupy.ndarray) else 0
        )

    def on_host(x):
        return np.linalg.norm(np.sin(x[:2]) + np.sin(x[:1:-1])) + 2 * np.sum(scipy.special.expit(x))

    assert_same(s2sad.value_and_grad(f, **options)(sent(X)), s2sad.value_and_grad(on_host)(X))


def test_host_and_device_arrays_do_not_mix():
    with pytest.raises(s2sad.DifferentiationError, match="m is a NumPy array, but w is on a GPU"):
        s2sad.grad(layer)(sent(X), M, 0.2)
    with pytest.raises(s2sad.DifferentiationError, match="w is a NumPy array, but m is on a GPU"):
        s2sad.grad(layer)(X, sent(M), 0.2)
    with pytest.raises(TypeError, match="dx is a NumPy array"):
        s2sad.jvp(lambda x: 2 * x, (sent(X),), (X,))
    with stepwise.forced(), pytest.raises(s2sad.DifferentiationError, match=r"(?s)check_arrays.py:\d+.*m @ w"):
        s2sad.grad(layer)(sent(X), M, 0.2)


def test_one_derivative_serves_host_and_device_in_turn():
    gradient, items = s2sad.grad(lambda xs: sum([np.sum(x**2) for x in xs])), [X + k for k in range(20)]
    for _ in range(2):
        assert_same(gradient(sent(items)), gradient(items))


@on_stand_in
def test_an_array_on_another_gpu_is_named(monkeypatch):
    monkeypatch.setattr(cupy.cuda.runtime, "getDevice", lambda: 1)
    with pytest.raises(ValueError, match="w is on GPU 0, but the current one is 1"):
        s2sad.grad(layer)(*sent((X, M, 0.2)))


@pytest.mark.skipif(not ON_A_GPU, reason="only there does work wait in a stream")
@pytest.mark.parametrize("jit", [False, True])
def test_work_goes_to_the_current_stream(jit):
    gradient, (w, m) = s2sad.value_and_grad(layer, jit=jit), sent((X, M))
    gradient(w, m, 0.2)
    late, ballast = cupy.zeros_like(w), cupy.zeros(1 << 26)
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for _ in range(200):
            ballast += 1
        late += w  # Work on any other stream would still find zeros here.
        found = gradient(late, m, 0.2)
        stream.synchronize()
    assert_same(found, s2sad.value_and_grad(layer)(X, M, 0.2))


def test_a_function_that_cupy_lacks_is_refused_at_its_line(options):
    def f(x):
        return np.sum(x * np.spacing(x))

    with pytest.raises(s2sad.DifferentiationError, match=r"(?s)check_arrays.py:\d+: CuPy has no numpy.spacing"):
        s2sad.grad(f, **options)(sent(X))


def rebinds_a_sum(x):
    total = first = np.sum(x)
    for v in x:
        total += v * total
    return total * first


def swaps_elements(x):
    x[0], x[1] = x[1], x[0] * x[1]
    kept = x[2]
    x[2] = 5.0
    kept *= 3.0
    return kept * x


def repeats_indices(x):
    y = np.zeros(3, complex)
    y[np.array([0, 0, 2, 0])] = x * (1 + 2j)
    return y[np.array([0, 2, 2])] ** 2


def shifts_in_place(x):
    x[1:] = x[:-1]
    x[1:] += x[:-1]
    return x**2


def writes_a_result_into_its_own_view(x):
    y = np.cos(x)
    np.flip(y)[:] = y
    return y * x


def indexes_with_a_result(x):
    k = np.argmax(x)
    return x[k:] * [1.0, 2.0, 3.0, 4.0][k] + sum([x[i] for i in range(k)])


def writes_where(x):
    out = np.ones(4)
    with np.errstate(divide="ignore"):
        np.divide(x[::-1], x, out=out, where=x > np.min(x))
    return out


@pytest.mark.parametrize(
    "f",
    [
        rebinds_a_sum,
        swaps_elements,
        repeats_indices,
        shifts_in_place,
        indexes_with_a_result,
        writes_where,
        writes_a_result_into_its_own_view,
    ],
)
def test_a_function_keeps_numpys_meaning(f, options):
    assert_right(f, X, **options)


def test_a_result_takes_no_name_that_its_pullback_reads(options):
    assert_right(lambda z: [np.linalg.norm(z, order) for order in ("fro", 1, np.inf)], M + 1j * M**2, **options)


def test_an_index_array_wraps_in_the_value_and_the_gradient_alike():
    value, gradient = fetched(s2sad.value_and_grad(lambda x, i: np.sum(x[i] ** 2))(*sent((X, np.array([5])))))
    np.testing.assert_allclose([value, *gradient], [X[1] ** 2, 0, 2 * X[1], 0, 0])


def smooth(x):
    return np.sin(x) * np.sum(x**2)


def energy(x):
    return np.sum(smooth(x) ** 2)


OPERATORS = {
    "jacobian": lambda x, **options: s2sad.jacobian(smooth, **options)(x),
    "hessian": lambda x, **options: s2sad.value_grad_and_hessian(energy, **options)(x),
    "hvp": lambda x, **options: s2sad.hvp(energy, **options)(x, x * x),
    "derivative": lambda x, **options: s2sad.derivative(lambda t, x: smooth(t * x), **options)(0.5, x),
    "nested": lambda x, **options: s2sad.grad(lambda x: np.sum(s2sad.grad(energy)(x) ** 2), **options)(x),
    "linearize": lambda x, **options: s2sad.linearize(smooth, x, **options)[1](x * x),
    "transpose": lambda x, **options: s2sad.linear_transpose(lambda x: np.cumsum(x), x, **options)(x),
    "lazy": lambda x, **options: ((J := s2sad.lazy_jacobian(smooth, **options)(x)) @ x, J.T @ x, J.todense()),
    "lazy_hessian": lambda x, **options: s2sad.lazy_hessian(energy, **options)(x) @ x,
    "checkpoint": lambda x, **options: s2sad.grad(lambda x: energy(s2sad.checkpoint(smooth)(x)), **options)(x),
    "gradients": lambda x, **options: s2sad.gradients(lambda: energy(x), [x])[x],
    "custom": lambda x, **options: s2sad.grad(lambda x: energy(doubled(x)), **options)(x),
}


@s2sad.custom_vjp
def doubled(x):
    return 2 * x


doubled.defvjp(lambda x: (2 * x, x), lambda x, d: (d * x,))


@pytest.mark.filterwarnings("ignore:nothing is recomputed")
@pytest.mark.parametrize("name", OPERATORS)
def test_operator(name, options):
    assert_same(OPERATORS[name](sent(X), **options), OPERATORS[name](X, **options))


def arrow(x):
    return np.concatenate([np.sum(x**3)[None], x[1:] * x[0] * 1j])


@pytest.mark.parametrize("backend", [Forward(), Reverse(), FiniteDifference()], ids=repr)
def test_a_sparse_jacobian_stays_on_the_device(backend):
    dense = s2sad.jacobian(arrow)(X)
    found = s2sad.jacobian(arrow, sparsity=sent(dense != 0), backend=backend)(sent(X))
    np.testing.assert_allclose(found.get().toarray(), dense, atol=1e-9)
    with pytest.raises(ValueError, match="nonzero entries where sparsity says"):
        s2sad.jacobian(arrow, sparsity=np.eye(4, k=1), backend=backend)(sent(X))


@pytest.mark.parametrize("name", ["jacobian", "hessian", "hvp", "derivative", "linearize", "lazy"])
def test_finite_differences(name):
    assert_same(OPERATORS[name](sent(X), backend=FiniteDifference()), OPERATORS[name](X), 1e-6)


WORKLOADS = Path(__file__).parents[2] / "tools" / "bench" / "workloads.py"
EMITTED = {
    "logistic": ("f64[:], f64[:,:], f64[:]", (X, M, real(3))),
    "rosenbrock": ("f64[:]", (X,)),
    "lennard_jones": ("f64[:,:]", (M,)),
    "phase_retrieval": ("f64[:,:], f64[:,:], f64[:,:]", (M, M + 1, M * M)),
    "calibration": ("c128[:], c128[:,:,:], c128[:,:,:]", (X + 1j, real(4, 4, 2) + 0.5j, real(4, 4, 2, seed=1) - 1j)),
    "heat": ("f64[:,:], f64[:,:], int", (real(2, 3) / 9, real(4, 5), 3)),
    "pendulum": ("f64[:], int", (X, 5)),
    "gauss_seidel": ("f64[:,:], int", (real(4, 4), 2)),
}


@pytest.mark.parametrize("name", EMITTED)
def test_a_module_emitted_for_numpy_is_right_on_the_device(name, tmp_path):
    kinds, args = EMITTED[name]
    module = emitted(f"{WORKLOADS}:{name}", tmp_path / "emitted.py", "--args", kinds)
    for gradient in (module[f"grad_{name}"], module[f"value_and_grad_{name}"]):
        assert_same(gradient(*sent(args)), gradient(*args))


@pytest.mark.parametrize("name", ["phase_retrieval", "calibration"])
def test_a_module_emitted_without_kinds_takes_device_arrays(name, tmp_path):
    args, gradient = EMITTED[name][1], emitted(f"{WORKLOADS}:{name}", tmp_path / "emitted.py")[f"grad_{name}"]
    assert_same(gradient(*sent(args)), gradient(*args))
