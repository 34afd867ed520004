import numpy as np
from checking import real

from s2sad.templates import padding
from samples import sample

A, PAIRS = real(2, 3), real(2, 2)
WIDTHS = ((3, 0), (1, 7))


def in_modes(f, a, modes, **options):
    return [f(a, WIDTHS, mode, **options) for mode in modes]


sample(padding.unpadded, lambda f, a: f(a, ((0, 1), (1, 0))), A)
sample(np.pad, lambda f, a: (f(a, 1), f(a, [[1], [2]]), f(a, WIDTHS, constant_values=2.0), f(a[0], (2,))), A)
sample(
    np.pad, lambda f, a, c: (f(a + 0j, (1, 2), constant_values=c), f([1j], 1, constant_values=(c[0, 0], 1))), A, PAIRS
)
sample(np.pad, lambda f, a: in_modes(f, a, ("edge", "reflect", "symmetric", "wrap")), A)
sample(np.pad, lambda f, a: in_modes(f, a, ("reflect", "symmetric"), reflect_type="odd"), A)
sample(np.pad, lambda f, a: in_modes(f, a[:1], ("reflect", "symmetric"), reflect_type="odd"), A)
sample(np.pad, lambda f, a: in_modes(f, a, ("mean", "maximum", "minimum", "median")), A, complex_too=False)
sample(np.pad, lambda f, a: in_modes(f, a, ("mean",), stat_length=(2, 5)), A)
sample(np.pad, lambda f, a, c: (f(a, 2, "linear_ramp"), f(a + 0j, WIDTHS, "linear_ramp", end_values=c)), A, PAIRS)
sample(np.pad, lambda f, a: f(a, 1, "empty")[1:-1, 1:-1], A)
