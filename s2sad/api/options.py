"""The options that every operator takes."""

from __future__ import annotations

import sys
from typing import Any

from s2sad.backends.base import Backend, check_backend
from s2sad.backends.generated import Automatic
from s2sad.dispatch.native import require_numba
from s2sad.registry import structural
from s2sad.request import Recipe
from s2sad.signatures import check_argnums

FLAGS = ("has_aux", "jit", "strict", "checkpoint", "debug")
MATRICES = ("derivative", "jacobian", "hessian")


@structural
def recipe_for(operator: str, argnums: Any, /, *, backend: Backend | None = None, **options: Any) -> Recipe:
    allowed = [*FLAGS, *["holomorphic"] * operator.endswith(MATRICES)]
    allowed += ["sparsity"] * (operator.endswith(MATRICES[1:]) and not operator.startswith("lazy"))
    for name in options.keys() - allowed:
        raise TypeError(f"{operator}() has no option {name!r}: it takes {', '.join(allowed)} and backend")
    backend = Automatic() if backend is None else backend
    check_backend(backend)
    if options.get("debug") and not backend.compiles:
        raise TypeError(f"debug=True follows only s2sad's own derivatives, not those of {type(backend).__name__}")
    if options.get("jit") and not sys.modules.get("cupy"):
        require_numba()
    if (sparsity := options.pop("sparsity", None)) is not None:
        from s2sad.sparsity import Sparsity

        sparsity = Sparsity(sparsity)
    chosen = argnums if operator == "jvp" and not argnums else check_argnums(argnums)
    flags = {name: bool(value) for name, value in options.items()}
    return Recipe(operator, chosen if isinstance(argnums, tuple | list) else argnums, backend, sparsity, **flags)
