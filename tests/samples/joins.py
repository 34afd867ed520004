import numpy as np
from checking import real

from samples import sample

T, A, V = real(2, 2, 4), real(2, 3), real(3)
AXIS, COUNT, CUTS = -1, 2, np.array([1, 3])


def grown(f, first, count):
    """Joins a list whose length is known only at run time."""
    items = [first]
    for i in range(count):
        items.append(np.sin(items[-1]) * (i + 1))
    return f(items)


def ragged(f, v):
    items = []
    for i in range(len(v)):
        items.append(v[i:] * v[i])
    return f(items)


def mixed(f, v):
    items = [1.0]
    for i in range(len(v)):
        items.append(v[i] * v[0])
        items.append(v[:i])
    return f(items)


JOINS = [np.stack, np.hstack, np.vstack, np.dstack, np.column_stack]

sample([np.concatenate, *JOINS], lambda f, a, v: (f([a, a * a]), f((v, [1, v[0], 2.0])), f(a)), A, V)
sample([np.concatenate, *JOINS], lambda f, a: (grown(f, a, COUNT), grown(f, a[0], COUNT)), A)
sample(JOINS, lambda f, s: (grown(f, s, COUNT), f([s, 2])), 0.7)
sample([np.concatenate, np.hstack], ragged, V)
sample(np.hstack, mixed, V)
sample([np.concatenate, np.stack, np.hstack, np.vstack], lambda f, v: f([v, v * v], dtype=complex), V)
sample([np.concatenate, np.stack], lambda f, a: (f([a, a * a], 1), f([a * a, a], axis=AXIS)), A)
sample(np.concatenate, lambda f, a, s: (f([a.T, s, [s, 2.0]], axis=None), f(a, None)), A, 0.7)
sample(np.concatenate, lambda f, a: (f([a, a], None if a.size > 1 else 0), f([a, a], 1 if a.size else None)), A)
sample(np.append, lambda f, a, v: (f(a, v[0]), f(a, [v], 0), f([], v), f(a, a, axis=AXIS)), A, V)
sample(np.block, lambda f, a, v: (f([[a, a[:, :1]], [v, 1.0]]), f([v, v[0]]), f([a, a]), f(a)), A, V)
sample([np.split, np.array_split], lambda f, t: (f(t, 2), f(t, [3, 1, 9], -1), f(t, COUNT, AXIS), f(t, CUTS, 2)), T)
sample(np.array_split, lambda f, t: (f(t, 3, axis=2), f(t, 3)), T)
sample([np.hsplit, np.vsplit, np.dsplit], lambda f, t: (f(t, 2), f(t, (1,))), T)
sample(np.hsplit, lambda f, v: f(v, 3), V)

if hasattr(np, "unstack"):
    sample(np.unstack, lambda f, a: (f(a), f(a, axis=-1), f(a[0])), A)
