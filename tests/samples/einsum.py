import numpy as np
from checking import real

from s2sad.templates import einsum
from samples import sample

T, A, V = real(2, 3, 3), real(2, 3), real(3)


def with_labels_chosen_at_run_time(f, t):
    one, two = ("ijj->ij", "ijk,k") if t.size > 5 else ("ijj->", "ijk,j")
    return f(one, t), f(two, t, t[0, 0])


sample(np.einsum, lambda f, t, a: (f("bij,bj->bi", t, a), f("Bij, Bj", t, a), f("ij,ij", a, a), f(",ij", 2.0, a)), T, A)
sample(np.einsum, lambda f, t, v: (f("...j,j", t, v), f("...i,...i->...", t, v[None]), f("i...,...->...i", t, v)), T, V)
sample(np.einsum, lambda f, t, v: (f("bii,i,k->k", t, v, v, optimize=True), f("bij,j->i", t, v[:1])), T, V)
sample(np.einsum, lambda f, t: (f("...ii", t), f("bij->j", t), f("bij->", t)), T)
sample(np.einsum, lambda f, t: (np.einsum("bii->ib", t), np.einsum("kji", t)), T)
sample(np.einsum, lambda f, t, v: (f(t, [0, 1, 2], v, [1]), f(t, [..., 30, 30], [...]), f(v, (0,), ())), T, V)
sample(np.einsum, lambda f, v: f("i,i", v, [1.0, v[0], 2.0], dtype=complex), V)
sample(np.einsum, with_labels_chosen_at_run_time, T)
sample(einsum.relabelled, lambda f, t: (f(t, "bii->bi"), f(t, "bij->i")), T)
