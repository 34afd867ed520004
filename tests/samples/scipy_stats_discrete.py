import numpy as np
from checking import real

from s2sad.templates import scipy_stats_discrete as discrete
from samples import sample

K, UNIT = np.array([[0.0], [1.0], [4.0]]), real(3, low=0.1, high=0.9)

sample(discrete.poisson_mass, lambda f, mu: f(K, mu), UNIT, complex_too=False)
sample(discrete.binomial_mass, lambda f, p: f(K, np.array([0, 1, 6]), p), UNIT, complex_too=False)
sample(discrete.waiting_mass, lambda f, n, p: f(K, n, p), 2.5, UNIT, complex_too=False)
