import numpy as np
from checking import real

from s2sad.templates import scans
from samples import sample

T, A, V = real(2, 3, 2), real(2, 3), real(7)
HOLES = np.array([[0.0, np.nan, 0.0], [np.nan, 0.0, 0.0]])
EXTREMES = [np.maximum.accumulate, np.minimum.accumulate, np.fmax.accumulate, np.fmin.accumulate]


def along_each_axis(f, t):
    return f(t), f(t, 1), f(t, axis=-1), f(t[0, :, 0])


sample(scans.previous_rows, None, A, 0.7)
sample(scans.linear_recurrence, lambda f, v: (f(v, v[::-1]), f(v[:4], v[3:]), f(v[:1], v[1:2])), V)
sample([np.cumsum, np.cumprod, np.add.accumulate, np.multiply.accumulate, *EXTREMES], along_each_axis, T)
sample([np.logaddexp.accumulate, np.logaddexp2.accumulate], along_each_axis, T, complex_too=False)
sample([np.cumsum, np.cumprod], lambda f, s: (f(s), f([s, 2.0, s])), 0.7)
sample(np.cumprod, None, np.array([1.3, 0.0, -0.6, 0.0, 0.8]))
sample([np.nancumsum, np.nancumprod], lambda f, a: (f(a + HOLES), f(a + HOLES, axis=1)), A)
sample(
    [getattr(np, name) for name in ("cumulative_sum", "cumulative_prod") if hasattr(np, name)],
    lambda f, a: (f(a[0]), f(a, axis=-1, include_initial=True), f(a, axis=0, include_initial=True)),
    A,
)
