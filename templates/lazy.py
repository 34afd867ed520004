"""A Jacobian as a matrix that is never formed."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from s2sad.templates import Array, rules
from s2sad.templates import matrices_of_maps as maps
from s2sad.trees import leaves_of


class LazyMatrix:
    """Rows count the elements of the output and columns those of the input, leaf after leaf.

    A product takes a vector or a matrix. It also takes a value like the input, and then gives one like the output.
    """

    __array_ufunc__ = None
    ndim = 2

    def __init__(self, push: Any, pull: Any, source: Any, target: Any) -> None:
        self._push, self._pull, self._source, self._target = push, pull, source, target
        self._scale: Any = 1
        self._adjoint = self._conjugate = False

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self._ends()
        return maps.size_of(rows), maps.size_of(columns)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(1.0, self._scale, *leaves_of((self._source, self._target)))

    @property
    def H(self) -> LazyMatrix:
        return self._changed(np.conjugate(self._scale).item(), not self._adjoint, self._conjugate)

    @property
    def T(self) -> LazyMatrix:
        return self._changed(self._scale, not self._adjoint, not self._conjugate)

    def _changed(self, scale: Any, adjoint: bool, conjugate: bool) -> LazyMatrix:
        changed = copy.copy(self)
        changed._scale, changed._adjoint, changed._conjugate = scale, adjoint, conjugate
        return changed

    def _ends(self) -> tuple[Any, Any]:
        return (self._source, self._target) if self._adjoint else (self._target, self._source)

    def _times(self, vector: Array) -> Array:
        vector = np.conjugate(vector) if self._conjugate else vector
        if not self._adjoint:
            found = self._forward(np.real(vector))
            found = found + 1j * self._forward(np.imag(vector)) if np.iscomplexobj(vector) else found
        elif np.iscomplexobj(vector) or maps.any_complex(self._target):
            found = self._backward(vector) + 1j * self._backward(-1j * vector)
        else:
            found = self._backward(vector)
        return self._scale * (np.conjugate(found) if self._conjugate else found)

    def _forward(self, vector: Array) -> Array:
        return maps.raveled(self._push(maps.unraveled(vector, self._source)))

    def _backward(self, vector: Array) -> Array:
        return np.real(maps.raveled(self._pull(maps.unraveled(vector, self._target))))

    def matvec(self, vector: Array) -> Array:
        vector = np.asarray(vector)
        if vector.shape not in ((self.shape[1],), (self.shape[1], 1)):
            raise ValueError(f"a matrix of shape {self.shape} cannot multiply a vector of shape {vector.shape}")
        return self @ vector

    def rmatvec(self, vector: Array) -> Array:
        return self.H.matvec(vector)

    def __matmul__(self, other: Any) -> Any:
        (rows, columns), (output, given) = self.shape, self._ends()
        leaves = leaves_of(given)
        if len(leaves) == 1 and not (isinstance(other, dict) or _is_one_array(other)):
            other = np.asarray(other) if _is_one_array(_unwrapped(given)) else other
        if isinstance(other, np.ndarray) and other.shape == (columns,):
            return self._times(other)
        if isinstance(other, np.ndarray) and other.ndim == 2 and len(other) == columns:
            products = [self._times(column) for column in other.T]
            return np.stack(products, axis=1) if products else np.zeros((rows, 0), self.dtype)
        if _is_one_array(other) and not (_is_one_array(_unwrapped(given)) and np.shape(other) == np.shape(leaves[0])):
            raise ValueError(f"a matrix of shape {self.shape} cannot multiply an array of shape {np.shape(other)}")
        parts = [np.asarray(other)] if _is_one_array(other) else rules.checked(_unwrapped(given), other, "the operand")
        found = self._times(np.concatenate([np.ravel(part) for part in parts]))
        return maps.unraveled(found, _unwrapped(output)) if np.can_cast(found.dtype, self.dtype) else found

    def __rmatmul__(self, other: Any) -> Any:
        matrix = isinstance(other, np.ndarray) and other.ndim == 2 and other.shape[1] == self.shape[0]
        return (self.T @ other.T).T if matrix else self.T @ other

    def __mul__(self, factor: Any) -> LazyMatrix:
        if not np.isscalar(factor):
            return NotImplemented
        return self._changed(self._scale * factor, self._adjoint, self._conjugate)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> LazyMatrix:
        return self * (1 / divisor)  # type: ignore[no-any-return]

    def __neg__(self) -> LazyMatrix:
        return self * -1

    def todense(self) -> Array:
        rows, columns = self.shape
        real = np.finfo(self.dtype).dtype
        return self @ np.eye(columns, dtype=real) if columns <= rows else np.eye(rows, dtype=real) @ self

    def __repr__(self) -> str:
        return f"<lazy matrix of shape {self.shape} and dtype {self.dtype}>"


def _is_one_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or np.isscalar(value)


def _unwrapped(tree: Any) -> Any:
    """The one differentiated argument stands for the tuple of them."""
    return tree[0] if type(tree) is tuple and len(tree) == 1 else tree
