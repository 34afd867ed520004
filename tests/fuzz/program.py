"""A program's text and its arguments."""

import importlib.util
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Program(NamedTuple):
    source: str
    args: tuple
    wrt: tuple


def numbers(random, dtype, shape, low=0.4):
    """An array in C's order or Fortran's, with negative strides, or with gaps."""
    real, imaginary = np.random.default_rng([random.randrange(1000), *shape]).uniform(low, 1.6, (2, *shape))
    array = np.array(real + 0.2j * imaginary if np.dtype(dtype).kind == "c" else real, dtype)
    layouts = [np.copy, np.asfortranarray, np.flip, lambda a: np.repeat(a, 2, -1)[..., ::2]]
    return random.choice(layouts)(array) if shape else array


def load(source, folder):
    with tempfile.NamedTemporaryFile("w", suffix=".py", prefix="program_", dir=folder, delete=False) as file:
        file.write(source)
    spec = importlib.util.spec_from_file_location(Path(file.name).stem, file.name)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.f
