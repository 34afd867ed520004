"""The first level of a key: all that is known before a function is transformed."""

from __future__ import annotations

import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

PACKAGE = os.path.dirname(os.path.dirname(__file__))


@functools.cache
def generator_digest() -> str:
    """Of s2sad's own source, templates included. A version number would miss an edit or an install from git."""
    total = hashlib.sha256()
    for folder in (PACKAGE, *_templates_elsewhere()):
        for content in _sources(folder):
            total.update(b"%d:%b" % (len(content), content))
    return total.hexdigest()[:16]


def _templates_elsewhere() -> list[str]:
    """An editable install on Windows has no link to them inside the package."""
    import s2sad.templates

    return [folder for folder in s2sad.templates.__path__ if not os.path.isdir(os.path.join(PACKAGE, "templates"))]


def _sources(folder: str) -> Iterator[bytes]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            with open(entry.path, "rb", buffering=0) as file:
                yield file.read()
        elif entry.name.isidentifier() and entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry.path)


def environment() -> dict[str, str]:
    python = f"{sys.implementation.cache_tag}{f'-O{sys.flags.optimize}' if sys.flags.optimize else ''}"
    machine = os.uname().machine if hasattr(os, "uname") else os.environ.get("PROCESSOR_ARCHITECTURE", "")
    return {
        "s2sad": generator_digest(),
        "Python": python,
        "NumPy": np.__version__,
        "the platform": f"{sys.platform}-{machine}",
    }


def outline(value: Any) -> str:
    """Less than the conditions test of an argument, so that it never parts calls that one derivative serves."""
    if type(value) is np.ndarray or (type(value).__module__, type(value).__name__) == ("cupy", "ndarray"):
        return f"{value.dtype}[{','.join(':' * value.ndim)}]" if value.dtype.kind in "biufc" else "ndarray"
    return type(value).__name__
