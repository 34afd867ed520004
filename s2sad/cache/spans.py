"""A function's code apart from where it stands: its digest, and positions relative to it."""

from __future__ import annotations

import bisect
import types
from typing import Any

from s2sad.cache.storage import digest
from s2sad.sources import codes_in, file_of, lines_of

CO_NESTED = 0x10


class Span:
    """The lines of one function. Blank lines and comment lines are not counted, so adding one changes nothing."""

    def __init__(self, code: types.CodeType) -> None:
        self.code, self.file, lines = code, file_of(code), lines_of(code)
        last = max((line or 0 for each in codes_in(code) for *_, line in each.co_lines()), default=0)
        numbers = range(code.co_firstlineno, max(last, code.co_firstlineno) + 1)
        texts = {number: lines[number - 1].strip() for number in numbers if 0 < number <= len(lines)}
        self.texts = {number: text for number, text in texts.items() if text and not text.startswith("#")}
        self.numbers = list(self.texts) or list(numbers)

    def place(self, line: int) -> int | None:
        """How many counted lines come before this one, if it is one itself."""
        found = bisect.bisect_left(self.numbers, line)
        return found if self.numbers[found : found + 1] == [line] else None

    def digest(self) -> str:
        """The bytecode is what runs, whatever the file holds by now. The text is what comments and messages quote."""
        return digest(repr([self._meaning(self.code), *self.texts.values()]))

    def _meaning(self, constant: Any) -> Any:
        if isinstance(constant, types.CodeType):
            code = constant
            counts = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & ~CO_NESTED)
            names = (code.co_qualname, code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
            lines = [(start, bisect.bisect(self.numbers, line or 0)) for start, _, line in code.co_lines()]
            return code.co_code, code.co_exceptiontable, counts, names, lines, self._meaning(code.co_consts)
        if isinstance(constant, frozenset):
            return {"set": sorted(map(repr, constant))}
        return [*map(self._meaning, constant)] if isinstance(constant, tuple) else constant
