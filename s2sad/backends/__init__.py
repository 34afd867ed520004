"""What takes the derivatives. Pass one to any operator as `backend=`."""

from s2sad.backends.base import Backend, HigherOrder
from s2sad.backends.differences import FiniteDifference
from s2sad.backends.frameworks import JAX, Autograd, PyTorch
from s2sad.backends.generated import Forward, Reverse

__all__ = ["JAX", "Autograd", "Backend", "FiniteDifference", "Forward", "HigherOrder", "PyTorch", "Reverse"]
