"""scipy.sparse.linalg.norm."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from s2sad.general import callbacks
from s2sad.general.recorder import Recorder
from s2sad.registry import recorded
from s2sad.templates import Array


def of_matrix(x: Any, ord: Any, axes: tuple[int, ...]) -> Array:
    sums = abs(sparse.csr_array(x)).sum(axes[0 if abs(ord) == 1 else 1])
    return sums.max() if ord > 0 else sums.min()


def of_vectors(x: Any, ord: Any, axis: int) -> Array:
    sizes = abs(sparse.csr_array(x))
    if abs(ord) != np.inf:
        return np.ravel(np.power(sizes.power(ord).sum(axis), 1 / ord))
    extremes = sizes.max(axis) if ord > 0 else sizes.min(axis)
    return np.ravel(extremes.toarray() if sparse.issparse(extremes) else extremes)


@recorded(linalg.norm)
def norm(recorder: Recorder, x: Any, ord: Any = None, axis: Any = None) -> Array:
    axes = tuple(range(np.ndim(x)) if axis is None else np.ravel(axis).tolist())
    if not sparse.issparse(x) or (ord in (None, "fro", "f") and (axis is None or len(axes) == 2)):
        return recorder.step_through(linalg.norm, (x, ord, axis), {})
    if len(axes) == 2 and ord == 2:
        recorder.refuse("there is no derivative rule for the spectral norm of a sparse matrix", "Use `toarray()`.")
    # SciPy's own call raises what it should, and may tidy the copy.
    value = callbacks.plainly(recorder, lambda: linalg.norm(x.copy(), ord, axis))
    if len(axes) == 2:
        return recorder.step_through(of_matrix, (x, ord, axes), {})
    return value if ord == 0 else recorder.step_through(of_vectors, (x, 2 if ord is None else ord, axes[0]), {})
