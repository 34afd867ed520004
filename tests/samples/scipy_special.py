import numpy as np
from checking import real
from scipy import special

from samples import sample

X, ROW, UNIT = real(2, 3), real(3), real(3, low=0.1, high=0.9)
SIGNED = np.array([-1.3, 0.4, 2.1])


def named(names):
    return [getattr(special, name) for name in names.split() if hasattr(special, name)]


sample(named("expm1 log1p lambertw wrightomega erf erfc erfi erfcx wofz dawsn fresnel ndtr log_ndtr"), None, ROW)
sample(named("exp2 exp10 exprel cbrt cosm1 sindg cosdg tandg cotdg"), None, SIGNED, complex_too=False)
sample(named("expit log_expit softplus"), None, SIGNED, complex_too=False)
sample(named("logit entr erfinv erfcinv ndtri"), None, UNIT, complex_too=False)
sample(named("erfcx wofz dawsn"), lambda f, x: 1e3 * f(x + 60.0), ROW)
sample(special.ndtri_exp, None, -ROW, complex_too=False)
sample(special.lambertw, lambda f, z: f(z, k=-1, tol=1e-14), -0.3 * UNIT + 0.5j)
sample(named("xlogy xlog1py"), None, ROW, X)
sample(named("rel_entr kl_div boxcox boxcox1p inv_boxcox inv_boxcox1p owens_t"), None, X, ROW, complex_too=False)
sample(named("boxcox inv_boxcox"), None, ROW, 0.0, complex_too=False)
sample(named("huber pseudo_huber"), None, 0.9, SIGNED, complex_too=False)
