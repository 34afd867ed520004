import numpy as np
from checking import real

from s2sad.templates import syntax
from samples import sample

A, V = real(3, 4), real(4)


def written(a, index, value):
    a[index] = value
    return a * a


def added(a, index, value):
    a[index] += value
    return a * a


def subtracted(a, index, value):
    a[index] -= value
    return a * a


def at(f, a, value):
    f(a, [2, 0, 2], value)
    return a * a


def summed_from_a_scalar(f, rows):
    total = 0.0
    for row in rows:
        total += row * row
    return total


def listed(f, v):
    items = [v[0], 2.0]
    for i in range(len(v)):
        items.append(items[-2] * v[i])
        items[i] = items[i] * v[i]
    return np.array(items)


sample(syntax.item, lambda f, a: (a[1:, ::-2], a[1, 2], a[np.real(a) > 1.0]), A)
sample(syntax.gather, lambda f, a: a[[2, 0, 2], 1:], A)
sample(syntax.store, lambda f, a, v: written(a, slice(1, 3), np.real(v)), A, V)
sample(syntax.scatter, lambda f, a, v: written(a, [1, 0, 1], np.real(v)), A, V)
sample(syntax.increment, lambda f, a, v: added(a, slice(1, 3), np.real(v)), A, V)
sample(syntax.decrement, lambda f, a, v: subtracted(a, 1, np.real(v)), A, V)
sample([np.add.at, np.subtract.at], lambda f, a, v: at(f, a, np.real(v)), A, V)
sample(tuple, lambda f, a: f([row * row for row in a]), A)
sample(syntax.updated, summed_from_a_scalar, A)
sample([syntax.pack, syntax.element, syntax.append, syntax.replace], listed, V)
