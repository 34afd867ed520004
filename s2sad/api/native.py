"""Running native code, and handing a call over to NumPy when it cannot finish."""

from __future__ import annotations

import importlib.util
from typing import Any

from s2sad.errors import CacheMiss, DifferentiationError, Position
from s2sad.generated import Module
from s2sad.loading import Loaded
from s2sad.request import Mode, Request


def require_numba() -> None:
    if importlib.util.find_spec("numba") is None:
        raise ModuleNotFoundError("jit=True needs Numba: install it with `pip install 's2sad[jit]'`", name="numba")


def numba_version() -> str:
    import numba

    return str(numba.__version__)


class Native:
    """The native form of a program, or the reason that it has none."""

    def __init__(self, form: Module | DifferentiationError, request: Request, title: str) -> None:
        from s2sad.cache.machine_code import MachineCode

        self.loaded: Loaded | None = None
        self.request, self.reason = request, ""
        self._pullback_untried = request.mode in (Mode.PULLBACK, Mode.LINEAR)
        self.position: Position | None = None
        if isinstance(form, DifferentiationError):
            self.reason, self.position = form.reason, form.position
        else:
            self.loaded = Loaded(form)
            self._machine_code = MachineCode(self.loaded.namespace, title)

    def run(self, arguments: tuple[Any, ...]) -> tuple[Any, str]:
        """The result and no reason, or None and why. Native code has no side effects, so the call can be made again."""
        if (loaded := self.loaded) is None:
            return None, self.reason
        try:
            result = loaded.entry(*arguments[: loaded.count])
            if self._pullback_untried:
                # Numba compiles at the first call, and by the user's first it would be too late to fall back.
                value, derivative = result
                push, pull = derivative if self.request.mode is Mode.LINEAR else (None, derivative)
                gradients = pull(value[0] if self.request.has_aux else value)
                if push:
                    push(gradients)
                self._pullback_untried = False
            return result, ""
        except CacheMiss:
            if not (reason := self._machine_code.known_failure()):
                raise
            self.loaded, self.reason = None, reason
            return None, reason
        except Exception as error:
            if _is_compile_error(error):
                self.loaded, self.reason = None, f"Numba cannot compile it ({_first_line(error)})"
                self._machine_code.keep_failure(self.reason)
            return None, self.reason or f"with these arguments {_first_line(error)}"


def _is_compile_error(error: Exception) -> bool:
    from numba.core.errors import NumbaError

    return isinstance(error, NumbaError | ImportError | NotImplementedError)


def _first_line(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip() and "nopython mode pipeline" not in line]
    return lines[0] if lines else type(error).__name__
