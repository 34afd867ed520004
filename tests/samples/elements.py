import numpy as np
from checking import real

from s2sad.templates import elements
from samples import sample

A = real(2, 4)

sample(elements.python_number, lambda f, a: (f(a[0, 0]), f(a[1:, 2:3])), A)
sample("item", lambda f, a: (a.item(-3), a.item(1, 2), a.item((0, 1)), a[0].item(2), a.sum().item()), A)
sample(elements.nested_lists, lambda f, a: (a.tolist(), a[0].tolist(), a[0, 0].tolist()), A)
sample("view", lambda f, a: (a.view(), a.view(np.ndarray), a.view(complex), (a + 0j).view(np.float64)), A)
sample(elements.reinterpreted, lambda f, a: f(a.T, np.complex128, np.float64), A)
sample("__array_namespace__", lambda f, a: a.__array_namespace__().sin(a) * a.nbytes / a.strides[-1], A)
sample(np.ndindex, lambda f, a: (sum(a[i] ** 2 * i[1] for i in f(a.shape)), [a[i, j] for i, j in f(2, 3)]), A)
sample(np.ndenumerate, lambda f, a: [value * value * (i - j) for (i, j), value in f(a.T)], A)
