"""Source positions, and the error that refuses a derivative."""

from __future__ import annotations

from dataclasses import dataclass

REWRITE = "Rewrite it with the constructs in docs/supported.md, or move it out of the differentiated function."


@dataclass(frozen=True)
class Position:
    """A line of the user's code, and the chain of calls that reached it."""

    file: str
    line: int
    function: str
    text: str = ""
    caller: Position | None = None

    def chain(self) -> list[Position]:
        """This position and its callers, outermost first."""
        return [*self.caller.chain(), self] if self.caller else [self]

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def report(reason: str, position: Position | None, advice: str) -> str:
    if position is None:
        return f"{reason}\n{advice}"
    lines = [f"{position}: {reason}", f"    {position.text}"]
    for caller in reversed(position.chain()[:-1]):
        lines += [f"  called from {caller}, in {caller.function}", f"    {caller.text}"]
    return "\n".join([*lines, advice])


class DifferentiationError(Exception):
    """s2sad cannot give a right derivative, and says where and why."""

    def __init__(self, reason: str, position: Position | None = None, advice: str = REWRITE) -> None:
        super().__init__(reason, position, advice)
        self.reason, self.position, self.advice = reason, position, advice

    def copy(self) -> DifferentiationError:
        """The same refusal with no traceback, to raise again."""
        return DifferentiationError(self.reason, self.position, self.advice)

    def __str__(self) -> str:
        return report(self.reason, self.position, self.advice)


class CacheMiss(RuntimeError):
    """S2SAD_CACHE=frozen forbids compiling. It is no DifferentiationError, so that nothing falls back on it."""
