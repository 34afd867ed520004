from checking import real
from numpy.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial

from samples import sample

X, C = real(2), real(4, 2)

sample(
    [polynomial.polyval, chebyshev.chebval, legendre.legval, hermite.hermval, hermite_e.hermeval, laguerre.lagval],
    lambda f, x, c: (f(x, c[:, 0]), f(x[0], [1, c[0, 0]]), f(x, c), f(x, c, tensor=False), f(x, c[0, 0])),
    X,
    C,
)
VANDERS = [polynomial.polyvander, chebyshev.chebvander, legendre.legvander, laguerre.lagvander]
sample([*VANDERS, hermite.hermvander, hermite_e.hermevander], lambda f, x: (f(x, 4), f(x[0], 0)), X)
