import math

from checking import real

from samples import sample

V = real(4)

sample([sum, math.prod], lambda f, v: (f(v), f([v[0], 2.0], start=v[1]), f(x * x for x in v)), V)
sample([max, min], lambda f, v: (f(v), f(v[0], v[1], 1.0), f(v, key=lambda x: abs(x - 1))), V, complex_too=False)
sample([any, all], lambda f, v: v * v if f(x > 1 for x in v) else v, V, complex_too=False)
sample([any, all], lambda f, v: v * v if f([x > 1 for x in v]) else v, V, complex_too=False)
