import numpy as np
from checking import real

from samples import sample

A, V = real(2, 3), real(3)
RANK = 3


def table(f, a):
    rows = []
    for i in range(len(a)):
        row = []
        for value in a[i]:
            row.append(value * a[0, i])
        rows.append(row)
    return f(rows)


def trajectory(f, v):
    states, pairs = [v], []
    for i in range(len(v)):
        states.append(np.sin(states[-1]))
        pairs.append((i, v[i]))
    return f(states), f(pairs)


CONVERSIONS = [np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray, np.asarray_chkfinite]

sample(CONVERSIONS, lambda f, a, s: (f(a), f(a.T, complex), f(s), f([[s, 1], a[0, :2]])), A, 0.7)
sample([np.array, np.asarray], table, A)
sample([np.array, np.asarray], trajectory, V)
sample([np.array, np.asarray], lambda f, a: (f(a, order="F"), f(a, copy=True), f(a, copy=np._CopyMode.ALWAYS)), A)
sample(np.asarray, lambda f, a: (f(a, copy=False), np.array(a, copy=None), np.array(a, copy=np._CopyMode.IF_NEEDED)), A)
sample(np.array, lambda f, a: (f(a, ndmin=3), f([a[0, 0]], ndmin=2, subok=True), f(a[0], ndmin=RANK)), A)
sample(np.asanyarray, lambda f, a: f(a, copy=True), A)
sample(np.fromiter, lambda f, v: (f(v, complex), f([x * x for x in v], complex, 2)), V)
sample(np.copy, lambda f, a: (f(a), f(a, "F"), f(a[0, 0])), A)
sample("copy", lambda f, a: (a.copy(), a.T.copy("K"), a[0, 0].copy()), A)
sample("astype", lambda f, a: (a.astype(complex), a.astype(a.dtype, copy=False), a[0, 0].astype("D", "C", "safe")), A)
sample(np.astype, lambda f, a: (f(a, complex), f(a, a.dtype, copy=False)), A)
sample(np.full, lambda f, s, v: (f(2, s), f((2, 3), v, order="F"), f([2], [s, 1.0], dtype=complex)), 0.7, V)
sample(np.full_like, lambda f, s, v: (f(v, v[0]), f(v, s, complex, shape=(2, 2))), 0.7, V)
sample(np.require, lambda f, a: (f(a), f(a.T, complex, "CW"), f(a[:1], requirements=["F", "OWNDATA"])), A)
sample(np.asarray, lambda f, a: f(a, like=a, device=a.device) + np.ones(3, like=a, device=a.device), A)
