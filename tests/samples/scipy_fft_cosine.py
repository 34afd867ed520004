import scipy.fft

from s2sad.templates import scipy_fft_cosine
from samples import sample
from samples.matrices import signed

A = signed(3, 4)


def every_type(f, a):
    return [(f(a, t), f(a, t, norm="ortho")) for t in (1, 2, 3, 4)]


def orthogonalised_or_not(f, a):
    return f(a, 2, norm="forward", orthogonalize=True), f(a, 3, norm="ortho", orthogonalize=False)


ONE_AXIS = [scipy.fft.dct, scipy.fft.idct, scipy.fft.dst, scipy.fft.idst]
ANY_AXES = [scipy.fft.dctn, scipy.fft.idctn, scipy.fft.dstn, scipy.fft.idstn]

sample(ONE_AXIS + ANY_AXES, every_type, A, complex_too=False)
sample(ONE_AXIS + ANY_AXES, orthogonalised_or_not, A)
sample(ONE_AXIS, lambda f, a: (f(a, 3, 5, 0), f(a * 1, n=2, overwrite_x=True)), A)
sample(ANY_AXES, lambda f, a: (f(a, 3, (5, 2), (1, 0)), f(a * 1, s=[3], overwrite_x=True)), A)
sample(scipy_fft_cosine.scale_ends, lambda f, a: f(a, 2, False, 1, (0, 1)), A)
