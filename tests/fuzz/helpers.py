"""What random programs call."""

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
