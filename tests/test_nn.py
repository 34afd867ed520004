"""s2sad.nn, and elementwise."""

import cmath
import math

import numpy as np
import pytest
from checking import assert_right, real
from numpy.testing import assert_allclose, assert_array_equal

from s2sad import elementwise, grad, hessian, nn


def test_pointwise_functions(options):
    x = np.array([-800.0, -1.0, 0.0, 40.0, 800.0])
    with np.errstate(over="raise"):
        assert_allclose(nn.sigmoid(x), [0, 1 / (1 + math.e), 0.5, 1, 1])
        slopes = grad(lambda x: np.sum(nn.sigmoid(x)), **options)(x)
    assert_allclose(slopes, [0, math.e / (1 + math.e) ** 2, 0.25, math.exp(-40), 0])
    assert (nn.exp10(2), nn.abs2(3 + 4j)) == (100, 25)
    for function in (nn.sigmoid, nn.exp10, nn.abs2):
        assert function(np.float32([1])).dtype == np.float32
        for argument in (0.7, real(3), real(3) - 1 + 0.5j):
            assert_right(function, argument, **options)


def test_tiling():
    x, like = real(1, 2), real(3, 4)
    assert_array_equal(nn.tile_as(x, like), np.tile(x, (3, 2)))
    assert_allclose(np.vdot(nn.tile_as(x, like), like), np.vdot(x, nn.sum_as(like, x)))
    assert nn.sum_as(like, 1.0) == np.sum(like)
    with pytest.raises(ValueError, match="whole number of copies"):
        nn.tile_as(real(3), like)


@pytest.mark.parametrize(("stride", "padding"), [(1, 0), (2, 1), ((1, 3), (2, 0))])
@pytest.mark.parametrize("batch", [0, 1, 3])
def test_conv2d(batch, stride, padding):
    signal = pytest.importorskip("scipy.signal")
    x, weights = real(batch, 2, 5, 4), real(3, 2, 3, 2)
    (down, across), (top, left) = np.broadcast_to(stride, 2), np.broadcast_to(padding, 2)
    found = nn.conv2d(x, weights, stride, padding)
    for image, result in zip(np.pad(x, [(0, 0), (0, 0), (top, top), (left, left)]), found, strict=True):
        assert_allclose(result, [signal.correlate(image, each, "valid")[0, ::down, ::across] for each in weights])
    columns = nn.unwrap(x, (3, 2), stride, padding)
    assert_allclose(np.vdot(columns, columns), np.vdot(x, nn.wrap(columns, x.shape, (3, 2), stride, padding)))
    assert_right(lambda x, w: nn.conv2d(x, w, stride, padding=padding), x, weights, wrt=(0, 1), strict=True)


def test_conv2d_on_bad_shapes():
    with pytest.raises(ValueError, match=r"not \(1, 2, 5, 5\) and \(1, 3, 2, 2\)"):
        nn.conv2d(real(1, 2, 5, 5), real(1, 3, 2, 2))
    with pytest.raises(ValueError, match="does not fit"):
        nn.conv2d(real(1, 1, 2, 2), real(1, 1, 3, 3))


def kinked(x, y, n=2, flip=False):
    if abs(x) > 1:
        return (-1 if flip else 1) * x**n * y
    return x * abs(y) + y


@pytest.mark.exhaustive
@pytest.mark.parametrize("x", [real(2, 1), real(2, 1) * cmath.exp(0.3j), 1.5])
@pytest.mark.parametrize("y", [real(3), real(3) * cmath.exp(1j)])
@pytest.mark.parametrize("function", [kinked, lambda x, y: abs(x * y), lambda x, y: 1j * x * x + y])
def test_elementwise(function, x, y):
    mapped = elementwise(function)
    assert_allclose(mapped(x, y), np.vectorize(function, [complex])(x, y))
    assert_right(mapped, x, y, wrt=(0, 1), strict=True)


def test_elementwise_with_other_arguments(options):
    def f(x, scale):
        inner = elementwise(lambda v: math.sin(v * scale) if v > 1 else 0)
        return elementwise(kinked)(x, 2.0, np.array([1, 2, 3]), np.array([[True], [False]])) + inner(x)

    assert_right(f, real(3) + 0.3, 0.7, wrt=(0, 1), **options)
    assert_right(f, real(3) + 0.3, 0.7, **options)
    assert_right(elementwise(kinked), real(0, 1), real(3), wrt=(0, 1), **options)
    cubes = elementwise(lambda v: v**3 if v > 0 else v)
    assert_allclose(hessian(lambda x: np.sum(cubes(x)), **options)(np.array([2.0, -1.0])), np.diag([12, 0]))


def test_elementwise_needs_one_number():
    with pytest.raises(TypeError, match="returns one number"):
        elementwise(lambda x: (x, x))(real(3))


@pytest.mark.exhaustive
def test_elementwise_is_one_native_loop():
    mapped = elementwise(kinked)
    gradient, x, y = grad(lambda x, y: np.sum(mapped(x, y) ** 2), (0, 1), jit=True), real(4, 1), real(3)
    for found, expected in zip(gradient(x, y), grad(gradient.primal, (0, 1))(x, y), strict=True):
        assert_allclose(found, expected)
    assert gradient.explain(x, y).splitlines()[0].endswith(": native")
    assert grad(gradient.primal, (0, 1)).source(x, y).partition("def grad_")[0].count(" in range(") == 1
