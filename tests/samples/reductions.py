import numpy as np
from checking import real

from s2sad.templates import reductions
from samples import sample

T, A = real(2, 3, 2), real(2, 3)
MASK = np.array([[True, False, True], [False, True, True]])
HOLES = np.where(MASK, 0.0, np.nan)
TOTALS = [np.sum, np.prod, np.nansum, np.nanprod, np.add.reduce, np.multiply.reduce]
EXTREMES = [*reductions.EXTREMES, *reductions.EXTREME_REDUCTIONS]


def over_each_form_of_axis(f, t):
    return f(t), f(t, 1), f(t, axis=-1, keepdims=True), f(t, axis=(2, 0)), f(t[0, 0])


def of_some(f, a, start):
    return f(a, axis=1, where=MASK, initial=start), f(a, initial=start), f(a, where=MASK[0], initial=1, keepdims=True)


sample([*TOTALS, *EXTREMES, np.mean, np.nanmean, np.ptp], over_each_form_of_axis, T)
sample([np.logaddexp.reduce, np.logaddexp2.reduce], lambda f, t: (f(t), f(t, -1, keepdims=True)), T, complex_too=False)
sample(np.hypot.reduce, over_each_form_of_axis, T, complex_too=False)
sample([*TOTALS, *EXTREMES], of_some, A, 1.1, complex_too=False)
sample([np.sum, np.prod, np.mean, np.nanmean], lambda f, a: (f(a, 1, where=MASK), f(a, where=MASK[0]), f(a[0, 0])), A)
sample([np.nansum, np.nanprod, np.nanmean, np.nanmax, np.nanmin, np.fmax.reduce], lambda f, a: f(a + HOLES, 1), A)
sample(np.prod, lambda f, a: (f(a, 0), f(a, 1)), np.array([[1.3, 0.0, -0.7], [0.0, 0.9, 0.0]]))
sample(reductions.merge_axes, lambda f, t: (f(t, None), f(t, 1), f(t, (2, 0))), T)
sample(reductions.unmerge_axes, lambda f, a: f(a, (2, 3, 1), (2, 0)), A)
sample([np.sum, np.prod, np.mean, np.nanmean], lambda f, a: (f(a, 1, None), f(a, 1, None, None, True)), A)
sample(list(reductions.EXTREMES), lambda f, a: f(a, 1, None, True), A)
