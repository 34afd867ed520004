"""Plain array functions for neural networks."""

from s2sad.templates.complex import abs2
from s2sad.templates.networks import conv2d, exp10, sigmoid, sum_as, tile_as, unwrap, wrap

__all__ = ["abs2", "conv2d", "exp10", "sigmoid", "sum_as", "tile_as", "unwrap", "wrap"]
