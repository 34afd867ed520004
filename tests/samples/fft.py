import numpy as np

from s2sad.templates import fft
from samples import sample
from samples.matrices import signed

ODD, BLOCK = signed(5), signed(2, 3, 4)


def along_one_axis(f, x, a):
    return f(x), f(x, 8, norm="ortho"), f(x, n=3, norm="forward"), f(a), f(a, axis=1), f(a, 5, 0, "backward")


def along_two_axes(f, a):
    return f(a), f(a, (4, 3), (1, 2), "ortho"), f(a, axes=(2, 0), norm="forward"), f(a, s=(-1, 6), axes=(1, 0))


def along_any_axes(f, a):
    return *along_two_axes(f, a), f(a, axes=[1]), f(a, s=[3, 2, 5], axes=[0, 1, 2])


def add_samples(module):
    for names, call, args in [
        ("{}fft", along_one_axis, (ODD, BLOCK)),
        ("{}fft2", along_two_axes, (BLOCK,)),
        ("{}fftn", along_any_axes, (BLOCK,)),
    ]:
        for kind in ("", "i", "r", "ir", "h", "ih"):
            if function := getattr(module, names.format(kind), None):
                sample(function, call, *args, complex_too=kind not in ("r", "ih"))
    sample([module.fftshift, module.ifftshift], lambda f, a: (f(a), f(a, 1), f(a, axes=(0, 1))), BLOCK)
    sample([module.fftfreq, module.rfftfreq], lambda f, d: (f(5, d), f(4, d=d)), 0.3, complex_too=False)


add_samples(np.fft)
sample(fft.resized, lambda f, a: f(a, (3, 3, 2)), BLOCK)
sample(fft.scale_paired, lambda f, a: f(a, 2, 6, -1), BLOCK)
