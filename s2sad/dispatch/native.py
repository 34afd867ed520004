"""Running native code, and handing a call over to NumPy when it cannot finish."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from typing import Any

from s2sad.errors import CacheMiss, DifferentiationError, Position
from s2sad.generated import Module
from s2sad.loading import Loaded

MOST_VARIANTS = 16
Thin = frozenset[tuple[str, int, int]]
Form = Module | DifferentiationError


def require_numba() -> None:
    if importlib.util.find_spec("numba") is None:
        message = "jit=True needs Numba, which the extra s2sad[jit] installs: in a clone, `pip install '.[jit]'`"
        raise ModuleNotFoundError(message, name="numba")


def numba_version() -> str:
    if importlib.util.find_spec("numba") is None:
        return "is not installed"
    import numba

    return str(numba.__version__)


class Native:
    """The native form of a program, or the reason that it has none.

    A module is planned for the axes of length 1 that it broadcasts. When it meets others, `variant` supplies one for
    those and the arguments at hand.
    """

    def __init__(self, form: Form, title: str, variant: Callable[[Thin, tuple[Any, ...]], Form]) -> None:
        self._title, self._variant = title, variant
        self._modules: dict[Thin, Loaded] = {}
        self._thin: Thin = frozenset()
        self.reason = ""
        self.position: Position | None = None
        self.loaded = self._load(self._thin, form)
        """The module that last gave a result."""
        self.has_effects = bool(self.loaded and getattr(self.loaded.namespace, "HAS_EFFECTS", False))
        """Then it never hands over: what it raises is the user's, and the call must not be made again."""

    def run(self, arguments: tuple[Any, ...], gradient_only: bool = False) -> tuple[Any, str]:
        """The result and no reason, or None and why the call must be made again on NumPy."""
        thin, loaded, tried = self._thin, self.loaded, set()
        while loaded:
            tried.add(thin)
            try:
                result = (loaded.gradient if gradient_only else loaded.entry)(*arguments[: loaded.count])
            except Exception as error:
                if self.has_effects:
                    raise loaded.located(error) from None
                wanted = getattr(error, "thin", thin)
                if wanted in tried or (wanted not in self._modules and len(self._modules) >= MOST_VARIANTS):
                    return None, self._why(error, loaded)
            else:
                self._thin, self.loaded = thin, loaded
                return result, ""
            thin, loaded = wanted, self._modules.get(wanted) or self._load(wanted, self._variant(wanted, arguments))
        return None, self.reason

    def _load(self, thin: Thin, form: Form) -> Loaded | None:
        from s2sad.cache.machine_code import MachineCode

        if isinstance(form, DifferentiationError):
            self.reason, self.position = form.reason, form.position
            return None
        loaded = Loaded(form)
        if not getattr(loaded.namespace, "HAS_EFFECTS", False):
            loaded.skip_checks()
        MachineCode(loaded.namespace, self._title).serve_kernels()
        return self._modules.setdefault(thin, loaded)

    def _why(self, error: Exception, loaded: Loaded) -> str:
        from s2sad.cache.machine_code import MachineCode

        machine_code = MachineCode(loaded.namespace, self._title)
        if isinstance(error, CacheMiss):
            if not (reason := machine_code.known_failure()):
                raise error
        elif _is_compile_error(error):
            reason = f"Numba cannot compile it ({_first_line(error)})"
            machine_code.keep_failure(reason)
        else:
            return f"with these arguments {_first_line(error)}"
        self.loaded, self.reason = None, reason
        return reason


def _is_compile_error(error: Exception) -> bool:
    from numba.core.errors import NumbaError

    return isinstance(error, NumbaError | ImportError | NotImplementedError)


def _first_line(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip() and "nopython mode pipeline" not in line]
    return lines[0] if lines else type(error).__name__
