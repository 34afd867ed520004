"""How sparse matrices store their entries. Matrices stay SciPy's own objects, whose `data` is tracked by its memory.

SciPy drops an entry whose value is zero, though its derivative may not be. Such an entry is put back, and the matrix
is then *concealed*: it is the same matrix, but its storage is no longer SciPy's, and the user's code may not read it.
"""

import functools
import math
from typing import Any

import numpy as np
from scipy import sparse

from s2sad.general.recorder import Recorder
from s2sad.registry import RECORDED, recorded
from s2sad.templates import Array

FORMATS = ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")
CLASSES = tuple(getattr(sparse, f"{format}_{kind}") for format in FORMATS for kind in ("array", "matrix"))
OF_SCALARS = ("dok", "lil")
STORAGE = ("data", "indices", "indptr", "coords", "offsets", "rows", "_dict")
CONCEALED = "this reads the storage of a sparse matrix that has differentiated entries which are zero or repeated"
ADVICE = "Use operations on the whole matrix, or keep the values in an array and build the matrix from coordinates."


def functions_named(*names: str) -> set[Any]:
    """Every definition of these methods among the sparse classes."""
    found = {vars(base).get(name) for cls in CLASSES for base in cls.__mro__ for name in names}
    functions = {each.fget if isinstance(each, property) else each for each in found}
    return {each for each in functions if hasattr(each, "__code__")}


def stored_keys(matrix: Any) -> Array:
    """For each stored cell, its position in the flattened matrix, or -1 if it is padding."""
    height, width = (1, *matrix.shape)[-2:]
    if matrix.format == "coo":
        return np.ravel_multi_index(matrix.coords, matrix.shape)
    if matrix.format == "dok":
        return np.ravel_multi_index(np.array(list(matrix.keys()), np.int64).reshape(-1, matrix.ndim).T, matrix.shape)
    if matrix.format == "lil":
        return np.array([i * width + j for i, columns in enumerate(matrix.rows) for j in columns], np.int64)
    if matrix.format == "dia":
        columns = np.arange(matrix.data.shape[1])
        rows = columns - matrix.offsets[:, None]
        return np.where((rows >= 0) & (rows < height) & (columns < width), rows * width + columns, -1).ravel()
    major = np.repeat(np.arange(len(matrix.indptr) - 1), np.diff(matrix.indptr))
    minor = matrix.indices[: len(major)].astype(np.int64)
    rows, columns = (minor, major) if matrix.format == "csc" else (major, minor)
    if matrix.format == "bsr":
        within = np.indices(matrix.blocksize)
        rows, columns = (
            a[:, None, None] * n + k for a, n, k in zip((rows, columns), matrix.blocksize, within, strict=True)
        )
    keys = np.ravel(rows * width + columns)
    return np.append(keys, np.full(matrix.data.size - keys.size, -1))


def stored_values(matrix: Any) -> Any:
    """The data array, or a list of the scalars, in the order of the keys."""
    if matrix.format == "dok":
        return list(matrix.values())
    return [value for row in matrix.data for value in row] if matrix.format == "lil" else matrix.data


def store_scalars(matrix: Any, values: list[Any]) -> None:
    if matrix.format == "dok":
        matrix._dict.update(zip(list(matrix.keys()), values, strict=True))
    else:
        remaining = iter(values)
        for row in matrix.data:
            row[:] = [next(remaining) for _ in row]


def assembled(like: Any, keys: Array, values: Array) -> Any:
    """A matrix of the same class, shape and format, that stores these entries even if they are zero."""
    cls = sparse.coo_matrix if isinstance(like, sparse.spmatrix) else sparse.coo_array
    matrix = cls((values, np.unravel_index(keys, like.shape) if math.prod(like.shape) else ([], [])), like.shape)
    return matrix.tobsr(like.blocksize) if like.format == "bsr" else matrix.asformat(like.format)


def store_zeros(matrix: Any, missing: Array) -> None:
    keys, values = stored_keys(matrix), np.ravel(np.array(stored_values(matrix), matrix.dtype))
    zeros = np.zeros(len(missing), matrix.dtype)
    padded = assembled(matrix, np.append(keys[keys >= 0], missing), np.append(values[keys >= 0], zeros))
    vars(matrix).clear()
    vars(matrix).update(vars(padded))


def _guarded(name: str) -> property:
    def read(matrix: Any) -> Any:
        try:
            return vars(matrix)[name]
        except KeyError:
            raise AttributeError(name) from None

    def write(matrix: Any, value: Any) -> None:
        vars(matrix)[name] = value

    @recorded(read, write)
    def refuse(recorder: Recorder, /, *operands: Any) -> None:
        recorder.refuse(CONCEALED, ADVICE)

    return property(read, write)


@functools.cache
def _concealed_class(cls: type) -> type:
    members = {name: _guarded(name) for name in STORAGE} | {"revealed_class": cls, "__module__": cls.__module__}
    concealed = type(cls.__name__, (cls,), members)
    if cls in RECORDED:
        RECORDED[concealed] = RECORDED[cls]
    return concealed


def is_concealed(matrix: Any) -> bool:
    return hasattr(type(matrix), "revealed_class")


def conceal(matrix: Any, concealed: bool = True) -> None:
    cls: Any = getattr(type(matrix), "revealed_class", type(matrix))
    matrix.__class__ = _concealed_class(cls) if concealed else cls
