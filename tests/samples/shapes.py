import numpy as np
from checking import real
from numpy.lib.stride_tricks import sliding_window_view

from s2sad.templates import shapes
from samples import sample

T, A, V = real(2, 3, 2), real(2, 3), real(3)
AXIS, ORDER = 1, (2, 0, 1)

sample(np.reshape, lambda f, t: (f(t, (3, 4)), f(t, -1, "F"), f(t.T, (4, 3), order="A"), f(t, 12, order="A")), T)
sample(np.ravel, lambda f, t: (f(t), f(t, "F"), f(t.T, "A"), f(t.transpose(1, 2, 0)[::-1], order="K")), T)
sample(np.ravel, lambda f, a: (f(np.broadcast_to(a.T[:, None], (3, 2, 2)), "K"), f(a[0, 0], "K")), A)
sample("reshape", lambda f, t: (t.reshape(3, -1), t.reshape([2, 6], order="F"), t[0, 0, 0].reshape(1)), T)
sample("flatten", lambda f, t: (t.flatten(), t.flatten("F"), t.T.flatten("K")), T)
sample(np.transpose, lambda f, t: (f(t), f(t, (1, -1, 0)), f(t, axes=[0, 2, 1]), f(t, ORDER)), T)
sample("transpose", lambda f, t: (t.transpose(), t.transpose(1, 2, 0), t.transpose(ORDER)), T)
sample(np.matrix_transpose, None, T)
sample(np.swapaxes, lambda f, t: (f(t, 0, -2), f(t, AXIS, 2)), T)
sample(np.moveaxis, lambda f, t: (f(t, 0, -1), f(t, [0, 1], [2, 0]), f(t, (0, 1, 2), ORDER)), T)
sample(np.rollaxis, lambda f, t: (f(t, 2), f(t, 0, 3), f(t, -3, -1), f(t, AXIS, 3)), T)
sample(np.expand_dims, lambda f, a: (f(a, 1), f(a, (0, -1)), f(a, AXIS)), A)
sample(np.squeeze, lambda f, t: (f(t[:1]), f(t[:1, :, :1], -1), f(t[:, :1], AXIS), f(t[:1, :1, :1]) * 2), T)
sample([np.atleast_1d, np.atleast_2d, np.atleast_3d], lambda f, s, t: (f(s), f(t[0, 0], t[0], t), f([s, 1])), 0.7, T)
sample(shapes.stretched, lambda f, v: (f(v, (3,)), f(v, (2, 3))), V)
sample(np.broadcast_arrays, lambda f, s, a: f(s, a, a[:, :1]), 0.7, A)
sample(np.flip, lambda f, t: (f(t), f(t, AXIS), f(t, axis=(0, -1))), T)
sample([np.flipud, np.fliplr], None, A)
sample(np.rot90, lambda f, t: (f(t), f(t, 2), f(t, 4), f(t, k=-1, axes=(2, 1))), T)
sample(sliding_window_view, lambda f, a: (f(a, (2, 2)), f(a, 2, axis=-1), f(a, (2, 2), (1, 1))), A)

if np.lib.NumpyVersion(np.__version__) >= "2.1.0":
    sample(np.reshape, lambda f, a: (f(a, 6, copy=True), f(a, 6, copy=False), a.T.reshape(6, copy=True)), A)
sample(np.broadcast_to, lambda f, v: f(v, (2, 3), subok=True), V)
