import numpy as np
from checking import real
from scipy import special

from samples import sample

T, B = real(2, 3, 2), real(3, 1)

sample(special.logsumexp, lambda f, t: (f(t), f(t, 1), f(t, axis=(0, -1), keepdims=True), f(t[0, 0, 0])), T)
sample(special.logsumexp, lambda f, t: f([t[0], 2 * t[1]], axis=0), T)
sample(special.logsumexp, lambda f, t, b: (f(t, 1, b), f(t, b=b, keepdims=True), f(t, b=np.array([0.0, 2.0]))), T, B)
sample(special.logsumexp, lambda f, t, b: (f(t, -1, -b, return_sign=True), f(t, return_sign=True)), T, B)
sample([special.softmax, special.log_softmax], lambda f, t: (f(t), f(t, 1), f(t, axis=(0, 2))), T)
