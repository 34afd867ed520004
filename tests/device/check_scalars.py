"""On the general path a scalar that is taken from an array stays on the device, and keeps NumPy's meaning."""

import copy
import fractions
import heapq
import math
from dataclasses import dataclass

import numpy as np
import pytest
import stepwise
from checking import real
from helpers import assert_right, assert_same, sent, traffic

import s2sad

X, M = real(4), real(3, 4)
either_way = pytest.mark.parametrize("helpers", [True, False], ids=["stepped", "compiled helpers"])


@dataclass
class Totals:
    mass: float
    history: list


def damped(totals, v):
    mass = totals.mass
    mass += v**2
    return mass / np.sqrt(1 + abs(totals.mass))


def with_scalars(w, m):
    m[0] = 1.0
    totals = Totals(np.sum(m @ w) * w[0], [0.0])
    for v in [*w] * 5:
        totals.mass = damped(totals, v) - m[1, 1] * m.mean()
        totals.history.append(totals.mass)
    w[1] = totals.mass if isinstance(totals.mass, float) else 0.0
    return np.tanh(w * np.where(totals.mass > 0, -totals.mass, 2.0)) * sum(totals.history)


@either_way
def test_nothing_is_waited_for(helpers):
    def derivatives(x, m):
        return s2sad.vjp(with_scalars, x, m, argnums=0)[1](x), s2sad.jvp(with_scalars, (x, m), (x, None))[1]

    want, x, m = derivatives(X, M), *sent((X, M))
    with stepwise.forced(helpers):
        derivatives(X, M)  # What the host has compiled for scalars must not be reused.
        with traffic():
            found = derivatives(x, m)
    assert_same((found, m), (want, M))


def test_a_math_function_waits_once_as_in_a_plain_call():
    gradient, x = s2sad.grad(lambda x: math.sin(np.sum(x)) * x[0]), sent(X)
    with stepwise.forced(), traffic(waits=1):
        found = gradient(x)
    assert_same(found, gradient(X))


def doubled_in_place(value):
    value *= 2
    return value


def scalars_and_arrays_without_axes(x, c):
    scalar, array = np.sum(x), np.array(np.sum(x))
    return doubled_in_place(scalar) * doubled_in_place(array) * scalar * array


def constants_are_rebound_too(x, c):
    first = total = -np.sum(c)
    y = x * total
    total += 1
    return y * doubled_in_place(first) * first * total


def arrays_made_of_scalars_are_copies(x, c):
    found = []
    for s in (x[0] * 2, np.sum(c)):
        y = x * s
        for array in (np.asarray(s), np.atleast_1d(s), s.reshape(1), s[None], s[...], np.ravel(s), s.ravel()):
            array *= 3
            y = y + array * s
        found.append(y)
    return found


def parts_are_scalars(x, c):
    total = 0.0
    for z in (np.sum(x * (1 + 2j)), np.sum(c * 1j)):
        for part in (z.real, z.imag, z.conjugate(), z.T, z.copy(), copy.copy(z), +z, z.astype(complex)):
            other = part
            other *= x[1]
            total = total + part * other * z
    return total


def asks_for_classes(x, c):
    s = x[0]
    answers = [isinstance(s, float), isinstance(s, np.ndarray), isinstance(x, np.ndarray), np.isscalar(s)]
    answers += [type(s) is np.float64, s.__class__ is np.float64, s.is_integer()]
    match s, np.max(c):
        case float(), float(other):
            s = s * other
    return s * sum(2**i for i, answer in enumerate(answers) if answer)


def needs_the_numbers(x, c):
    table = {True: 2.0, False: len({c[0], *set(c)} | {v for v in c})} | {v: v for v in c}
    table[np.max(c)] = x[0]
    rounded = round(x[1], 1) + int(x[2]) + float(fractions.Fraction(np.min(c))) + len(f"{x[0]:.0e} {x}"[:2])
    return table[x[0] > 0] * table.get(np.max(c)) * (np.max(c) in table) * rounded * x[np.argmax(c)]


def sorts_them(x, c):
    heap = list(x)
    heapq.heapify(heap)
    return heapq.heappop(heap) * max(x[0], x[1], c[0]) + sorted(x, key=abs)[1] * math.fsum(x)


def collects_many(x, c):
    items = [0.5]
    for i in range(20):
        items.append(items[-1] * x[i % 4] + c[i % 4])
    return np.array(items) * np.sum(items[1:])


@either_way
@pytest.mark.parametrize(
    "f",
    [
        scalars_and_arrays_without_axes,
        constants_are_rebound_too,
        arrays_made_of_scalars_are_copies,
        parts_are_scalars,
        asks_for_classes,
        needs_the_numbers,
        sorts_them,
        collects_many,
    ],
)
def test_the_meaning_is_numpys(f, helpers):
    with stepwise.forced(helpers):
        assert_right(f, X, M[0])


def test_a_scalar_cannot_be_written():
    def f(x):
        total = np.sum(x)
        total[...] = 0
        return total

    with stepwise.forced(), pytest.raises(TypeError, match="does not support item assignment"):
        s2sad.grad(f)(sent(X))
