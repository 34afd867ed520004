"""Leading an exception in generated code back to the user's line."""

from __future__ import annotations

import ast
from types import TracebackType

from s2sad.errors import DifferentiationError, Position

ADVICE = "Change that line, or the arguments, so that this does not happen."


def located(error: Exception, file: str, positions: dict[int, Position]) -> Exception:
    """The same exception with the user's frames added, or a refusal if generated code could not go on."""
    entries = []
    entry = error.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    lines = [entry.tb_lineno for entry in entries if entry.tb_frame.f_code.co_filename == file]
    position = next((positions[line] for line in reversed(lines) if line in positions), None)
    if type(error).__name__ == "NotDifferentiable":
        return DifferentiationError(str(error), position, ADVICE)
    if position is None:
        return error
    last = max(i for i, entry in enumerate(entries) if entry.tb_frame.f_code.co_filename == file)
    entries[last + 1 : last + 1] = map(_entry_at, position.chain())
    rebuilt: TracebackType | None = None
    for entry in reversed(entries):
        rebuilt = TracebackType(rebuilt, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return error.with_traceback(rebuilt)


def _entry_at(position: Position) -> TracebackType:
    """Only running code can make a frame, so this runs a `raise` that claims to be at the position."""
    tree = ast.parse("raise LookupError")
    for node in ast.walk(tree):
        vars(node).update(lineno=position.line, end_lineno=position.line, col_offset=-1, end_col_offset=-1)
    code = compile(tree, position.file, "exec").replace(co_name=position.function)
    try:
        exec(code, {})
    except LookupError as error:
        assert error.__traceback__ and error.__traceback__.tb_next
        return error.__traceback__.tb_next
    raise AssertionError("unreachable")
