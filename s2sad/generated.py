"""A generated module, as text and what is needed to run it."""

from __future__ import annotations

import types
from dataclasses import dataclass, field
from typing import Any

from s2sad.errors import Position

FUNCTION_PARAMETER = "_function"
"""What generated code and assumptions call the differentiated function."""
CHECK = "check_arguments"
RECORDER = "_s2sad_recorder"


def is_rewritten(code: types.CodeType) -> bool:
    """Every rewritten function mentions the recorder, even one that has no use for it."""
    return RECORDER in code.co_freevars


class SourceText(str):
    """Python source that IPython and Jupyter show highlighted."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return self._highlighted("html", noclasses=True, nobackground=True)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self._highlighted("terminal"))

    def _highlighted(self, medium: str, **options: bool) -> str:
        from pygments import formatters, highlight, lexers

        lexer, formatter = lexers.get_lexer_by_name("python"), formatters.get_formatter_by_name(medium, **options)
        return str(highlight(str(self), lexer, formatter))


@dataclass(frozen=True)
class Module:
    text: str
    entry: str
    takes_function: bool
    """The entry's last parameter is the differentiated function, for its closure cells and defaults."""
    positions: dict[int, Position]
    """The user's line for each line of the text that has one."""
    supplied: dict[str, Any] = field(default_factory=dict)
    """Globals that the module cannot import, and that its loader must set."""
    imported: dict[str, Any] = field(default_factory=dict)
    """The user's modules and objects that its import statements are meant to find."""
    notes: list[tuple[str, Position | None]] = field(default_factory=list)
    """For a native module: why each line that stays on NumPy does."""
