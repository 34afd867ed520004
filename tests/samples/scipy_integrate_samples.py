import numpy as np
from checking import real
from scipy import integrate

from s2sad.templates.scipy_integrate_samples import SIMPSON_IS_REAL
from samples import sample

Y, X = real(6, 3), np.cumsum(real(6, 3), 0)
RULES = [integrate.trapezoid, integrate.cumulative_trapezoid, integrate.simpson, integrate.cumulative_simpson]

for rule in RULES:
    complex_too = not (rule is integrate.cumulative_simpson and SIMPSON_IS_REAL)
    sample(rule, lambda f, y: (f(y), f(y, dx=0.3, axis=0), f(y[:2, 0])), Y, complex_too=complex_too)
sample(
    RULES, lambda f, y, x: (f(y, x=x, axis=0), f(y[:5].T, x=x[:5, 0]), f(y[:, 0], dx=x[0, 0])), Y, X, complex_too=False
)
sample(integrate.cumulative_trapezoid, lambda f, y: f(y, initial=0), Y)
sample(integrate.cumulative_simpson, lambda f, y: f(y, initial=y[0, 0]), Y, complex_too=not SIMPSON_IS_REAL)
sample(integrate.simpson, lambda f, y: f(y[:, 0], x=[0.0, 0.0, 1.0, 2.0, 2.0, 3.0]), Y)
