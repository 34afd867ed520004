"""Gradients with respect to arrays that are not arguments."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from s2sad import Grads, grad, gradients

SHIFT = np.array([0.5, -1.0])


class Layer:
    def __init__(self):
        self.weights = np.array([[1.0, 2.0], [3.0, 4.0]], np.float32)

    def __call__(self, x):
        return self.weights @ x + SHIFT


def test_closures_globals_and_attributes():
    layer, x, unused = Layer(), np.array([1.0, 2.0]), np.ones(3)
    found, y = gradients(lambda: np.sum(layer(x) ** 2), [layer.weights, x, SHIFT, unused, x]), layer(x)
    assert len(found) == 4
    assert_allclose(found[layer.weights], np.outer(2 * y, x).astype(np.float32), strict=True)
    assert_allclose(found[x], 2 * y @ layer.weights)
    assert_allclose(found[SHIFT], 2 * y)
    assert_array_equal(found[unused], np.zeros(3))
    assert x in found
    assert x.copy() not in found


def test_views_writes_and_inner_derivatives():
    w = np.array([1.0, 2.0, 3.0])
    tail = w[1:]

    def loss():
        tail[:] = tail * w[0]
        return sum(each for each in grad(lambda v: np.sum(v**3))(w))

    assert_allclose(gradients(loss, [w])[w], [6 + 6 * 13, 12, 18])
    assert_array_equal(w, [1, 2, 3])


def test_arithmetic():
    a, b = np.ones(2, np.float32), np.array(2.0)
    first, second = Grads([(a, a * 2), (b, b * np.ones(()))]), gradients(lambda: np.sum(a) * b, (b, a))
    combined = -(+first + np.float64(2) * second - first / 4 * 2)
    assert_array_equal(combined[a], np.float32([-5, -5]), strict=True)
    assert combined[b] == -5
    total, held = second, second[a]
    total += first
    total *= 3
    total -= first
    total /= 2
    assert total is second
    assert total[a] is held
    assert_array_equal(held, [5, 5])
    parameter, copied = copy.deepcopy((a, total))
    assert_array_equal(copied[parameter], held)
    with pytest.raises(ValueError, match="different parameters"):
        total += gradients(lambda: np.sum(a), [a])
    assert_array_equal(held, [5, 5])
    with pytest.raises(TypeError):
        first * first


@pytest.mark.parametrize("parameter", [1.0, np.arange(3)])
def test_a_parameter_must_be_an_inexact_array(parameter):
    with pytest.raises(TypeError, match="must be a float or complex array"):
        gradients(lambda: 1.0, [parameter])
