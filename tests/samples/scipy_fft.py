import scipy.fft

from samples import sample
from samples.fft import BLOCK, add_samples

add_samples(scipy.fft)
for kind in ("", "i", "r", "ir", "h", "ih"):
    transforms = [getattr(scipy.fft, f"{kind}fft{axes}") for axes in ("", "2", "n")]
    sample(transforms, lambda f, a: f(a * 1, overwrite_x=True, workers=1), BLOCK, complex_too=kind not in ("r", "ih"))
sample(scipy.fft.fftn, lambda f, a: (f(a, s=(2, 5)), f(a, s=3, axes=1), f(a * 1, None, 0, "ortho", True, 1)), BLOCK)
sample(scipy.fft.irfftn, lambda f, a: (f(a, s=(2, 5)), f(a, s=3, axes=1)), BLOCK)
sample(
    [scipy.fft.fht, scipy.fft.ifht],
    lambda f, a: (f(a, 0.3, 1.0), f(a[..., 1:], 0.2, 0.5, 0.1, 0.3)),
    BLOCK,
    complex_too=False,
)
