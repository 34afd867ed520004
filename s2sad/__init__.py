"""Source-to-source automatic differentiation for Python and NumPy."""

from s2sad import backends, nn, rules
from s2sad.api.grads import Grads, gradients
from s2sad.api.operators import (
    derivative,
    grad,
    hessian,
    hvp,
    jacobian,
    jvp,
    lazy_derivative,
    lazy_gradient,
    lazy_hessian,
    lazy_jacobian,
    linear_transpose,
    linearize,
    value_and_derivative,
    value_and_grad,
    value_and_hessian,
    value_and_jacobian,
    value_grad_and_hessian,
    vjp,
)
from s2sad.api.rules import checkpoint, custom_jvp, custom_vjp, elementwise, stop_gradient
from s2sad.checking.orders import check_grads
from s2sad.errors import DifferentiationError

__all__ = [
    "DifferentiationError",
    "Grads",
    "backends",
    "check_grads",
    "checkpoint",
    "custom_jvp",
    "custom_vjp",
    "derivative",
    "elementwise",
    "grad",
    "gradients",
    "hessian",
    "hvp",
    "jacobian",
    "jvp",
    "lazy_derivative",
    "lazy_gradient",
    "lazy_hessian",
    "lazy_jacobian",
    "linear_transpose",
    "linearize",
    "nn",
    "rules",
    "stop_gradient",
    "value_and_derivative",
    "value_and_grad",
    "value_and_hessian",
    "value_and_jacobian",
    "value_grad_and_hessian",
    "vjp",
]
