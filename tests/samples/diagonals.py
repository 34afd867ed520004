import numpy as np
from checking import real

from s2sad.templates import diagonals
from samples import sample

T, A, V = real(2, 3, 2), real(2, 3), real(3)
OFFSET = 1

sample([np.diagonal, np.trace], lambda f, t: (f(t), f(t[0], -1), f(t, OFFSET, axis1=-1, axis2=1)), T)
sample(np.trace, lambda f, a: (f(a, dtype=complex), f(a, 7)), A)
sample([np.diag, np.diagflat], lambda f, a, v: (f(a), f(a, OFFSET), f(v), f(v, k=-2), f([v[0], 1.0])), A, V)
sample([np.tril, np.triu], lambda f, t, v: (f(t), f(t[0], -1), f(v, k=OFFSET)), T, V)
sample(diagonals.on_diagonal, lambda f, a: f(a, (4, 2, 3), -1, 0, 2), A)
sample(np.tril, lambda f, t: (f(t)[0][np.tril_indices(3, m=2)], t[0, :2][np.triu_indices_from(t[0, :2])]), T)
