"""What random programs call."""

from typing import NamedTuple

import numpy as np

import s2sad


def bend(v, k=0.5):
    return np.sin(v) * k if v[0].real > 0.9 else v


def mix_into(target, source):
    target[1:] += 0.3 * source[:-1]
    return target[::-1]


def first_above(v, level):
    for position, item in enumerate(v):
        if item.real > level:
            return item * (position + 1)
    return v[-1] * 0.5


def nest(x, depth):
    return x if depth <= 0 else np.sin(nest(x, depth - 1)) * x


class Spring:
    def __init__(self, rest):
        self.rest = rest

    def pull(self, v):
        self.rest[1] += 0.2 * v[0]
        return v - self.rest


@s2sad.checkpoint
def relax(v, w):
    v[0] = np.sin(w[1])
    return np.cos(v * w)


class Pair(NamedTuple):
    vector: np.ndarray
    scale: float


class Body:
    def __init__(self, x, mass):
        self.x, self.mass = x, mass

    def __mul__(self, factor):
        return Body(self.x * factor, self.mass)

    @property
    def energy(self):
        return np.sin(self.mass * np.sum(self.x**2))

    def push(self, force):
        self.x += np.sin(force * self.mass)
        return self.x


def both(x, y):
    return [x * y, y]


def energy(x, scale):
    y = x * scale
    for i in range(1, len(y)):
        y[i] = np.sin(y[i] * y[i - 1])
    return np.sum(y * x).real


def halves(x, depth):
    if depth <= 0:
        return x * 1, x[0]
    y, s = halves(np.sin(x), depth - 1)
    return y * s, s + y[1]


def walk(x, step):
    for each in x:
        step = np.sin(step * each)
        yield step


@s2sad.custom_jvp
def softened(x):
    return np.sin(x) / 2


@softened.defjvp
def _(primals, tangents):
    return softened(*primals), np.cos(primals[0]) * tangents[0] / 2


@s2sad.elementwise
def cubed(x):
    return x * x * x if x.real > 0.5 else x / 4
