import numpy as np
from checking import real

from samples import sample

A, V = real(3, 3), real(2)
MASK = np.array([[True, False, True], [False, False, True], [True, True, False]])


def after(write, a):
    """What a write leaves in a complex array that is not contiguous."""
    a = (a + 0j).T
    write(a)
    return a * a


sample(np.copyto, lambda f, a, v: (after(lambda b: f(b, v[0], where=MASK), a), after(lambda b: f(b, [v[0]]), a)), A, V)
sample("fill", lambda f, a, v: after(lambda b: b[1].fill(v[0]), a), A, V)
sample(np.fill_diagonal, lambda f, a, v: (after(lambda b: f(b, v), a), after(lambda b: f(b[:2], v[0]), a)), A, V)
sample(np.fill_diagonal, lambda f, a, v: after(lambda b: f(b, v, wrap=True), a), real(2, 5), V)
sample(np.put, lambda f, a, v: (after(lambda b: f(b, [7, 1, -2], v), a), after(lambda b: b.put(3, v), a)), A, V)
sample(np.put, lambda f, a, v: after(lambda b: f(b, [[12, -1]], v[0], mode="clip"), a), A, V)
sample(np.put_along_axis, lambda f, a, v: after(lambda b: f(b, np.array([[2, 2]]), v, 1), a), A, V)
sample([np.place, np.putmask], lambda f, a, v: after(lambda b: f(b, MASK, v + 0j), a), A, V)
sample([np.place, np.putmask], lambda f, a, v: after(lambda b: f(b, MASK, v[0]), a), A, V)
sample("sort", lambda f, a: (after(lambda b: b.sort(), a), after(lambda b: b.sort(axis=0), a)), A)
sample("partition", lambda f, a: after(lambda b: b.partition(1), a), A)
