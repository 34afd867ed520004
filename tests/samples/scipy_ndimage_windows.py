from checking import real

from s2sad.templates import scipy_ndimage_windows as windows
from samples import sample

IMAGE, BEFORE, AFTER = real(4, 5), (1, 0), (1, 3)

sample(windows.sliding_sum, lambda f, a, k: (f(a, k), f(a, k[:2, :1]), f(a[0], k[0])), IMAGE, real(3, 4))
sample([windows.extended, windows.folded], lambda f, a: [f(a, BEFORE, AFTER, m) for m in ("wrap", "constant")], IMAGE)
