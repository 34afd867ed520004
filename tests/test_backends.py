"""Every operator on every backend."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import s2sad
from s2sad import backends
from s2sad.backends import Backend, FiniteDifference, Forward, HigherOrder, Reverse

X, V, W = np.array([0.3, 0.7, 1.1]), np.array([1.0, -2.0, 0.5]), np.array([2.0, -1.0])
STEP = 1e-4


def slope(f, primals, tangents):
    at = [np.asarray(f(*(x + k * STEP * t for x, t in zip(primals, tangents, strict=True)))) for k in (-2, -1, 1, 2)]
    return (at[0] - 8 * at[1] + 8 * at[2] - at[3]) / (12 * STEP)


def slopes(f, primals, position, one=1.0):
    shape = np.shape(primals[position])
    units = one * np.eye(np.size(primals[position])).reshape(-1, *shape)
    columns = [
        slope(f, primals, [unit * (i == position) if i == position else 0.0 for i in range(len(primals))])
        for unit in units
    ]
    return np.stack(columns, -1).reshape(columns[0].shape + shape)


class OnlyPushforward(Backend):
    def pushforward(self, f, primals, tangents):
        return slope(f, primals, tangents)


class OnlyPullback(Backend):
    def pullback(self, f, primals, cotangent):
        def scalar(*xs):
            return np.real(np.vdot(cotangent, f(*xs)))

        parts = [(1.0, 1j) if np.iscomplexobj(x) else (1.0,) for x in primals]
        return tuple(sum(one * slopes(scalar, primals, i, one) for one in ones) for i, ones in enumerate(parts))


class OnlyJacobian(Backend):
    def jacobian(self, f, primals):
        return tuple(slopes(f, primals, i) for i in range(len(primals)))


LIBRARIES = {backends.JAX: "jax", backends.PyTorch: "torch", backends.Autograd: "autograd"}
BACKENDS = [Reverse(), Forward(), FiniteDifference(), OnlyPushforward(), OnlyPullback(), OnlyJacobian()]
BACKENDS += [HigherOrder(Forward(), Reverse()), HigherOrder(Reverse(), Forward())]
BACKENDS += [HigherOrder(FiniteDifference(), Reverse()), HigherOrder(Forward(), FiniteDifference())]
BACKENDS += [None, *(library() for library in LIBRARIES)]


@pytest.fixture(params=BACKENDS, ids=lambda each: repr(each) if "object at" not in repr(each) else type(each).__name__)
def backend(request):
    if type(request.param) in LIBRARIES:
        pytest.importorskip(LIBRARIES[type(request.param)])
    return request.param


def close(found, expected):
    assert np.shape(found) == np.shape(expected)
    assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


# These use only operators, so that every library can run them.
def scalar(x, scale=1.0):
    return scale * (x**3).sum() + x[0] * x[1]


def vector(x):
    return x[1:] * x[:-1] ** 2


GRADIENT = 3 * X**2 + [X[1], X[0], 0]
HESSIAN = np.diag(6 * X) + np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
JACOBIAN = np.array([[2 * X[0] * X[1], X[0] ** 2, 0], [0, 2 * X[1] * X[2], X[1] ** 2]])


@pytest.mark.exhaustive
def test_every_operator(backend):
    def apply(name, f, *args, **options):
        return getattr(s2sad, name)(f, backend=backend, **options)(*args)

    for name, f, args, expected in [
        ("grad", scalar, (X,), [GRADIENT]),
        ("value_and_grad", scalar, (X,), [scalar(X), GRADIENT]),
        ("derivative", lambda t, x: t**2 * x, (2.0, X), [4 * X]),
        ("value_and_derivative", lambda t, x: t**2 * x, (2.0, X), [4 * X, 4 * X]),
        ("jacobian", vector, (X,), [JACOBIAN]),
        ("value_and_jacobian", vector, (X,), [vector(X), JACOBIAN]),
        ("hessian", scalar, (X,), [HESSIAN]),
        ("value_and_hessian", scalar, (X,), [scalar(X), HESSIAN]),
        ("value_grad_and_hessian", scalar, (X,), [scalar(X), GRADIENT, HESSIAN]),
        ("hvp", scalar, (X, V, 1.0), [HESSIAN @ V]),
    ]:
        found = apply(name, f, *args)
        for each, wanted in zip(found if len(expected) > 1 else [found], expected, strict=True):
            close(each, wanted)
    for name, f, args, expected in [
        ("lazy_derivative", lambda t, x: t**2 * x, (2.0, X), 4 * X[:, None]),
        ("lazy_gradient", scalar, (X,), GRADIENT[None]),
        ("lazy_jacobian", vector, (X,), JACOBIAN),
        ("lazy_hessian", scalar, (X,), HESSIAN),
    ]:
        matrix = apply(name, f, *args)
        close(matrix.todense(), expected)
        close(matrix.T.todense(), expected.T)
    close(apply("jacobian", vector, X, sparsity=JACOBIAN).toarray(), JACOBIAN)
    close(apply("hessian", scalar, X, sparsity=HESSIAN).toarray(), HESSIAN)
    close(s2sad.jvp(vector, (X,), (V,), backend=backend)[1], JACOBIAN @ V)
    close(s2sad.vjp(vector, X, backend=backend)[1](W)[0], W @ JACOBIAN)
    close(s2sad.linearize(vector, X, backend=backend)[1](V), JACOBIAN @ V)
    close(s2sad.linear_transpose(lambda x: x[1:] - x[:-1], X, backend=backend)(W)[0], [-2, 3, -1])


def test_nested_parameters_and_aux(backend):
    def f(params, n):
        return scalar(params["x"], params["scale"][0]) * n, params["x"] * 2

    params = {"x": X, "scale": (1.0, "name")}
    gradient, aux = s2sad.grad(f, has_aux=True, backend=backend)(params, 2)
    close(gradient["x"], 2 * GRADIENT)
    close(gradient["scale"][0], 2 * np.sum(X**3))
    close(aux, 2 * X)
    assert gradient["scale"][1] is None
    blocks, _ = s2sad.hessian(f, has_aux=True, backend=backend)(params, 2)
    close(blocks["x"]["x"], 2 * HESSIAN)
    close(blocks["scale"][0]["x"], 6 * X**2)


def test_the_complex_convention(backend):
    z = X + 1j * V
    close(s2sad.grad(lambda z: (abs(z) ** 2).sum(), backend=backend)(z), 2 * z)
    close(s2sad.vjp(lambda z: z**2, z, backend=backend)[1](1j * X)[0], 1j * X * np.conj(2 * z))
    close(s2sad.vjp(lambda x: 1j * x**2, X, backend=backend)[1](z)[0], 2 * X * V)
    close(
        s2sad.jvp(lambda z: z * abs(z) ** 2, (z,), (1j * X,), backend=backend)[1], 1j * X * abs(z) ** 2 + 2 * z * V * X
    )
    close(s2sad.jacobian(lambda z: z**2, holomorphic=True, backend=backend)(z), np.diag(2 * z))


@pytest.mark.parametrize("backend", [FiniteDifference(), OnlyPullback(), OnlyJacobian()])
def test_arguments_are_left_as_they_were(backend):
    def f(x, work):
        x *= x
        work += x
        return np.sum(work**2)

    x, work = X.copy(), V.copy()
    close(s2sad.grad(f, backend=backend)(x, work), 4 * X * (V + X**2))
    assert (x.tolist(), work.tolist()) == (X.tolist(), V.tolist())


def test_a_backend_has_the_methods_that_it_does_not_define():
    close(OnlyPushforward().pullback(vector, (X,), W)[0], W @ JACOBIAN)
    close(Reverse().jacobian(vector, (X,))[0], JACOBIAN)


def test_bad_backends():
    class Nothing(Backend):
        pass

    class Bare(Backend):
        def pullback(self, f, primals, cotangent):
            return np.zeros(3)

    with pytest.raises(TypeError, match="Nothing must define one of"):
        s2sad.grad(scalar, backend=Nothing())
    with pytest.raises(TypeError, match="an instance of a subclass"):
        s2sad.grad(scalar, backend=Reverse)
    with pytest.raises(TypeError, match=r"Bare\.pullback must return a tuple"):
        s2sad.grad(scalar, backend=Bare())(X)
    with pytest.raises(TypeError, match="no option 'sparsity'"):
        s2sad.grad(scalar, sparsity=np.eye(3))


def test_a_pullback_outlives_the_arguments(backend):
    x, c = X.copy(), V.copy()
    _, pullback = s2sad.vjp(lambda x, c: x * x * c, x, c, argnums=0, backend=backend)
    x[:] = c[:] = np.nan
    close(pullback(np.ones(3))[0], 2 * X * V)


@pytest.mark.parametrize(("backend", "name"), [(backends.JAX(), "jax.numpy"), (backends.PyTorch(), "torch")])
def test_a_transpose_tests_linearity_on_the_librarys_arrays(backend, name):
    xp = pytest.importorskip(name)
    close(s2sad.linear_transpose(lambda x: xp.cumsum(x, 0), X, backend=backend)(V)[0], [-0.5, -1.5, 0.5])
    with pytest.raises(s2sad.DifferentiationError, match="not linear"):
        s2sad.linear_transpose(lambda x: xp.sin(x), X, backend=backend)
