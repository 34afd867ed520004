import numpy as np
from checking import real

from s2sad.templates import selections
from samples import sample

A, ROW = real(2, 3), real(3)
ODD = np.array([[0.0, np.nan, np.inf], [-np.inf, 0.0, 0.0]])


def cleaned_in_place(f, a):
    holed = a + ODD
    np.nan_to_num(holed, copy=False, posinf=2.0, neginf=-2.0)
    return holed


sample([np.maximum, np.minimum, np.fmax, np.fmin], None, A, ROW)
sample(np.where, lambda f, a, row: (f(a.real > 1, a, row), a[f(a.real > 1)]), A, ROW)
sample(np.heaviside, lambda f, a, row: (f(a - 1, row), f([0.0, 1.0, 0.0], row)), A, ROW, complex_too=False)
sample(np.clip, lambda f, a, b: (f(a, 0.8, 1.2), f(a, b, None), f(a, None, b), f(a, b, b[::-1])), A, ROW)
sample(np.clip, lambda f, a, row: (f(a, min=row), f(a, min=0.8, max=row)), A, ROW)
sample("clip", lambda f, a, row: (a.clip(0.8, row), a.clip(max=row)), A, ROW)
sample(np.nan_to_num, lambda f, a, s: f(a + ODD, nan=s, posinf=2 * s, neginf=-3.0), A, 0.7, complex_too=False)
sample(np.nan_to_num, lambda f, a: (f(a), f(a[0, 0])), A)
sample(np.nan_to_num, cleaned_in_place, A)
sample(selections.replaced, lambda f, a, s: f(a + ODD, s, 2 * s, -3.0), A, 0.7, complex_too=False)
sample(np.real_if_close, lambda f, a: (f(a), f(a.real + 0j)), A)
