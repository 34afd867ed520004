"""What `splu` gives for a differentiated matrix, on the host or on a GPU."""

from typing import Any

from s2sad.general import callbacks
from s2sad.registry import recorded
from s2sad.templates import Array


class Factors:
    """Stands for a SuperLU, and keeps the matrix in the form that the rule for `solve` needs."""

    def __init__(self, factors: Any, matrix: Any) -> None:
        self._factors, self._matrix = factors, matrix
        self.shape, self.nnz, self.perm_r, self.perm_c = factors.shape, factors.nnz, factors.perm_r, factors.perm_c

    def solve(self, rhs: Array, trans: str = "N") -> Array:
        return self._factors.solve(rhs, trans)

    @property
    def L(self) -> Any:
        return self._factors.L

    @property
    def U(self) -> Any:
        return self._factors.U


def factors_and_matrix(lu: Any) -> tuple[Any, Any]:
    """The matrix is None if it is constant."""
    return (lu._factors, lu._matrix) if isinstance(lu, Factors) else (lu, None)


TRIANGLES = vars(Factors)["L"].fget, vars(Factors)["U"].fget
NO_TRIANGLES = callbacks.Refusal("splu's factors", "Use its solve method.")
recorded(*TRIANGLES)(NO_TRIANGLES)
