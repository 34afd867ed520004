"""Source positions without file names or line numbers: each is a line of one of the functions that were met."""

from __future__ import annotations

import re
from typing import Any

from s2sad.cache.fingerprints import Uncachable
from s2sad.cache.spans import Span
from s2sad.errors import DifferentiationError, Position

PLACEHOLDER = re.compile(r"\0(\d+):(\d+)\0")


class Packer:
    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        self.table: list[Any] = []
        self._numbers: dict[Position, int] = {}
        files = sorted({span.file for span in spans}, key=len, reverse=True)
        self._mention = re.compile(rf"({'|'.join(map(re.escape, files))}):(\d+)")

    def position(self, position: Position | None) -> int | None:
        if position and position not in self._numbers:
            span, line = self._relative(position.file, position.line, position.function)
            self.table.append([span, line, position.function, bool(position.text), self.position(position.caller)])
            self._numbers[position] = len(self.table) - 1
        return self._numbers[position] if position else None

    def text(self, text: str) -> str:
        return self._mention.sub(lambda found: "\0{}:{}\0".format(*self._relative(found[1], int(found[2]))), text)

    def refusal(self, error: DifferentiationError) -> list[Any]:
        return [self.text(error.reason), self.position(error.position), self.text(error.advice)]

    def _relative(self, file: str, line: int, function: str = "") -> tuple[int, int]:
        around = [
            (span.code.co_name != function, len(span.numbers), i)
            for i, span in enumerate(self.spans)
            if span.file == file and span.place(line) is not None
        ]
        if not around:
            raise Uncachable("it refers to a line outside the functions that it was compiled from")
        *_, nearest = min(around)
        return nearest, self.spans[nearest].place(line) or 0


class Unpacker:
    def __init__(self, spans: list[Span], table: list[Any]) -> None:
        self.spans = spans
        self.positions: list[Position] = []
        for number, line, function, quoted, caller in table:
            span = spans[number]
            text = span.texts.get(span.numbers[line], "") if quoted else ""
            self.positions.append(Position(span.file, span.numbers[line], function, text, self.position(caller)))

    def position(self, number: int | None) -> Position | None:
        return None if number is None else self.positions[number]

    def text(self, text: str) -> str:
        def mention(found: re.Match[str]) -> str:
            span = self.spans[int(found[1])]
            return f"{span.file}:{span.numbers[int(found[2])]}"

        return PLACEHOLDER.sub(mention, text)

    def refusal(self, packed: list[Any]) -> DifferentiationError:
        reason, position, advice = packed
        return DifferentiationError(self.text(reason), self.position(position), self.text(advice))
