"""JAX, PyTorch and autograd as backends, on device arrays."""

import collections
import contextlib
import dataclasses
import weakref

import numpy as np
import pytest
from helpers import STAND_IN, assert_same, cupy, fetched, on_stand_in, sent, traffic

import s2sad
from s2sad.backends import JAX, Autograd, FiniteDifference, HigherOrder, PyTorch

X, V = np.array([0.3, 0.7, 1.1]), np.array([1.0, -2.0, 0.5])
Z = X + 1j * V
LIBRARIES = {JAX(): "jax", PyTorch(): "torch"}


def usable(backend):
    library = pytest.importorskip(LIBRARIES[backend])
    if not STAND_IN and not (library.default_backend() == "gpu" if backend == JAX() else library.cuda.is_available()):
        pytest.skip("this build has no CUDA support")
    return library


@pytest.fixture(params=LIBRARIES, ids=repr)
def backend(request):
    usable(request.param)
    return request.param


# These use only operators, so that every library can run them.
def scalar(x, scale=1.0):
    return scale * (x**3).sum() + x[0] * x[1]


def vector(x):
    return x[1:] * x[:-1] ** 2


def dense(matrix):
    return matrix.todense(), matrix.T.todense()


OPERATORS = {
    "grad": lambda x, **options: s2sad.value_and_grad(scalar, **options)(x),
    "jvp": lambda x, **options: s2sad.jvp(vector, (x,), (x * x,), **options),
    "vjp": lambda x, **options: s2sad.vjp(vector, x, **options)[1](x[1:]),
    "linearize": lambda x, **options: s2sad.linearize(vector, x, **options)[1](x * x),
    "derivative": lambda x, **options: s2sad.value_and_derivative(lambda t, x: t**2 * x, **options)(x[0], x),
    "jacobian": lambda x, **options: s2sad.value_and_jacobian(vector, **options)(x),
    "hessian": lambda x, **options: s2sad.value_grad_and_hessian(scalar, **options)(x),
    "hvp": lambda x, **options: s2sad.hvp(scalar, **options)(x, x * x, 2.0),
    "lazy_derivative": lambda x, **options: dense(s2sad.lazy_derivative(lambda t, x: t**2 * x, **options)(x[0], x)),
    "lazy_gradient": lambda x, **options: dense(s2sad.lazy_gradient(scalar, **options)(x)),
    "lazy_jacobian": lambda x, **options: dense(s2sad.lazy_jacobian(vector, **options)(x)),
    "lazy_hessian": lambda x, **options: dense(s2sad.lazy_hessian(scalar, **options)(x)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_stays_on_the_device(backend, name, dtype):
    x = sent(X.astype(dtype))
    with traffic():
        found = OPERATORS[name](x, backend=backend)
    assert all(isinstance(leaf, cupy.ndarray) for leaf in s2sad.trees.leaves_of(found))
    assert_same(found, OPERATORS[name](X.astype(dtype)), 100 * np.finfo(dtype).eps)


def test_sparse_matrices(backend):
    for operator, f in ((s2sad.jacobian, vector), (s2sad.hessian, scalar)):
        expected = operator(f)(X)
        found = operator(f, sparsity=expected != 0, backend=backend)(sent(X))
        np.testing.assert_allclose(found.get().toarray(), expected)


def test_a_transpose_tests_linearity_on_the_librarys_arrays(backend):
    xp = pytest.importorskip({JAX(): "jax.numpy", PyTorch(): "torch"}[backend])
    assert_same(
        s2sad.linear_transpose(lambda x: xp.cumsum(x, 0), sent(X), backend=backend)(sent(V)),
        (np.array([-0.5, -1.5, 0.5]),),
    )
    with pytest.raises(s2sad.DifferentiationError, match="not linear"):
        s2sad.linear_transpose(lambda x: xp.sin(x), sent(X), backend=backend)


def test_the_methods_of_the_backend(backend):
    x, jacobian = sent(X), s2sad.jacobian(vector)(X)
    assert_same(backend.pushforward(vector, (x,), (sent(V),)), jacobian @ V)
    assert_same(backend.pullback(vector, (x,), sent(V[1:])), (V[1:] @ jacobian,))
    assert_same(backend.jacobian(vector, (x,)), (jacobian,))


def test_under_finite_differences(backend):
    found = s2sad.hessian(scalar, backend=HigherOrder(FiniteDifference(), backend))(sent(X))
    assert_same(found, s2sad.hessian(scalar)(X))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(
    "f",
    [
        lambda z: z.conj(),
        lambda z: z.conj().imag,
        lambda z: z * abs(z),
        lambda z: z[:0],
        lambda z: (z.real > 0) * z[0].real,
    ],
    ids=["conjugate bit", "negative bit", "not holomorphic", "empty", "broadcast"],
)
def test_complex_numbers_and_lazy_tensors(backend, f, dtype):
    def both_modes(z, **options):
        value, pullback = s2sad.vjp(f, z, **options)
        return value, pullback(value), s2sad.jvp(f, (z,), (z * z,), **options)

    z = Z.astype(dtype)
    assert_same(both_modes(sent(z), backend=backend), both_modes(z), 100 * np.finfo(dtype).eps)


def test_an_output_that_does_not_vary_has_zeros(backend):
    def f(x, c):
        return x * c, c * 2, 1.5

    found = s2sad.jvp(f, sent((X, V)), (sent(X), None), backend=backend)
    assert_same(found, ((X * V, 2 * V, 1.5), (X * V, 0 * V, 0.0)))


VIEWS = {
    "reversed": lambda a: a[0, ::-1],
    "gaps": lambda a: a[:, 1],
    "offset": lambda a: a[1, 1:],
    "transposed": lambda a: a.T,
    "broadcast": lambda a: np.broadcast_to(a[0], (2, 3)),
}


@pytest.mark.parametrize("name", VIEWS)
def test_any_layout(backend, name):
    def f(x, c):
        return (x**2 * c).sum()

    a = np.outer(X, V)
    view = VIEWS[name](sent(a))
    assert_same(s2sad.grad(f, backend=backend)(view, view), 2 * VIEWS[name](a) ** 2)


def test_results_are_fresh_and_a_pullback_outlives_the_arguments(backend):
    x, c, d = sent((X, V, X + V))
    value, pullback = s2sad.vjp(lambda x, c: (x, c, x * x * c), x, c, argnums=0, backend=backend)
    (first,) = pullback((d, None, None))
    arrays = [x, c, d, *value, first]
    assert not any(cupy.may_share_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])
    for array in arrays:
        array[...] = np.nan
    assert_same(pullback((None, None, sent(X))), (2 * X * X * V,))


def test_a_function_may_write_its_arguments():
    def f(x):
        x *= 2
        return (x * x).sum()

    usable(PyTorch())
    x = sent(X)
    assert_same(s2sad.jvp(f, (x,), (x,), backend=PyTorch()), (4 * X @ X, 8 * X @ X))
    assert_same(x, X, 0)


def test_a_tensor_that_requires_a_gradient_of_its_own():
    torch = usable(PyTorch())
    weights = torch.from_dlpack(sent(V)).requires_grad_()
    assert_same(s2sad.value_and_grad(lambda x: x @ weights, backend=PyTorch())(sent(X)), (X @ V, V))


Pair = collections.namedtuple("Pair", "x index")


@dataclasses.dataclass
class Data:
    weights: object


def test_containers_and_aux(backend):
    def f(pair, data):
        return (pair.x[pair.index] ** 2 * data["a"].weights).sum(), (pair.x.argmax(), "text")

    index = np.array([2, 0, 0])
    gradient, aux = s2sad.grad(f, has_aux=True, backend=backend)(Pair(*sent((X, index))), {"a": Data(sent(V))})
    assert_same(gradient.x, np.bincount(index, 2 * X[index] * V))
    assert gradient.index is None and isinstance(aux[0], cupy.ndarray) and fetched(aux) == (2, "text")


def test_the_gradient_of_a_host_scalar_is_on_the_host(backend):
    x = sent(X.astype(np.float32))
    with traffic(waits=1):
        value, (slope, gradient) = s2sad.value_and_grad(lambda t, x: (t * x).sum(), (0, 1), backend=backend)(2.0, x)
    assert type(slope) is float and slope == pytest.approx(X.sum())
    assert_same((value, gradient), (np.float32(2 * X.sum()), np.full(3, 2, np.float32)), 1e-6)
    found = s2sad.derivative(lambda t, data: t * t * data["x"], backend=backend)(2.0, {"x": sent(X)})
    assert_same(found, 4 * X)


def test_new_arrays_are_made_on_the_device_and_work_follows_the_stream(backend):
    xp = pytest.importorskip({JAX(): "jax.numpy", PyTorch(): "torch"}[backend])
    gradient = s2sad.grad(lambda x: (x * x * xp.ones(x.shape)).sum(), backend=backend)
    with contextlib.nullcontext() if STAND_IN else cupy.cuda.Stream(non_blocking=True):
        x = cupy.ones(2**10 if STAND_IN else 2**24)
        for _ in range(20):
            x = gradient(x)
        assert bool(cupy.all(x == 2**20))


@on_stand_in
def test_memory_is_kept_until_the_stream_has_passed_and_no_longer(backend, monkeypatch):
    taken, from_dlpack = [], cupy.from_dlpack
    monkeypatch.setattr(cupy, "from_dlpack", lambda array: taken.append(weakref.ref(array)) or from_dlpack(array))
    backend.pushforward(vector, sent((X,)), sent((V,)))
    for is_kept in (True, False):
        backend.pushforward(vector, sent((X,)), sent((V,)))
        assert (taken[0]() is not None) == is_kept


def test_a_host_array_among_device_arrays_is_named(backend):
    with pytest.raises(s2sad.DifferentiationError, match=r"check_backends.py:\d+: scale is a NumPy array"):
        s2sad.grad(scalar, backend=backend)(sent(X), V)
    with pytest.raises(s2sad.DifferentiationError, match="data holds a NumPy array"):
        s2sad.hessian(lambda x, data: x @ data[0], backend=backend)(sent(X), data=[V])
    with pytest.raises(TypeError, match="a direction is a NumPy array"):
        s2sad.jvp(vector, (sent(X),), (V,), backend=backend)


@pytest.mark.parametrize("backend", LIBRARIES, ids=repr)
def test_a_build_without_cuda_says_so(backend, monkeypatch):
    library = pytest.importorskip(LIBRARIES[backend])
    if library.default_backend() == "gpu" if backend == JAX() else library.cuda.is_available():
        pytest.skip("this build has CUDA support")
    if STAND_IN:
        monkeypatch.setattr(cupy.ndarray, "__dlpack_device__", lambda self: (2, 0))
    with pytest.raises(s2sad.DifferentiationError, match=f"Install a build of {type(backend).__name__} with CUDA"):
        s2sad.grad(scalar, backend=backend)(sent(X))


@pytest.mark.parametrize("backend", [Autograd(), HigherOrder(FiniteDifference(), Autograd())], ids=repr)
def test_autograd_says_why_it_takes_no_cupy_arrays(backend):
    with pytest.raises(s2sad.DifferentiationError, match="autograd computes with NumPy"):
        s2sad.hessian(scalar, backend=backend)(sent(X))


def test_s2sads_own_derivative_of_the_librarys_is_refused(backend):
    with pytest.raises(s2sad.DifferentiationError, match="no derivative rule"):
        s2sad.hessian(scalar, backend=HigherOrder(s2sad.backends.Forward(), backend))(sent(X))
