import numpy as np
from checking import real
from scipy import special

from samples import sample

X, SIGNED = real(3), np.array([-1.3, 0.4, 2.1])
REAL = {"complex_too": False}


def named(names):
    return [getattr(special, name) for name in names.split()]


sample(named("jv yv iv kv hankel1 hankel2 jve yve ive kve hankel1e hankel2e"), lambda f, z: f([0, 1.5, 2], z), X)
sample(named("jvp yvp ivp kvp h1vp h2vp"), lambda f, z: (f(1.5, z), f(0, z, n=2)), X)
sample(named("j0 j1 i0 i1 i0e i1e"), None, SIGNED, **REAL)
sample(named("y0 y1 k0 k1 k0e k1e"), None, X, **REAL)
sample(named("yn kn"), lambda f, x: f([0, 1, 3], x), X, **REAL)
sample(special.ive, lambda f, x: f(2, x), SIGNED)
sample(named("spherical_jn spherical_yn spherical_in spherical_kn"), lambda f, z: (f([0, 1, 3], z), f(1, z, True)), X)
sample(special.airy, None, SIGNED)
