"""Source-to-source automatic differentiation for Python and NumPy."""

from s2sad.api.operators import grad, jvp, value_and_grad, vjp
from s2sad.errors import DifferentiationError

__all__ = ["DifferentiationError", "grad", "jvp", "value_and_grad", "vjp"]
