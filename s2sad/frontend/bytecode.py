"""Whether the code that is running was compiled from the text that has been found for it."""

from __future__ import annotations

import bisect
import dis
from types import CodeType
from typing import Any

from s2sad.sources import codes_in

JUMPS = frozenset(dis.hasjrel) | frozenset(dis.hasjabs)
INCIDENTAL = {"PUSH_NULL", "NOP", "EXTENDED_ARG", "RESUME", "NOT_TAKEN"}
SYNONYMS = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_FAST_BORROW": "LOAD_FAST"}
"""How `np.sin(x)` is compiled depends on whether `np` is imported in the same unit, such as a notebook's cell."""
EXITS = {"RETURN_VALUE", "POP_TOP", "JUMP_FORWARD", "JUMP_BACKWARD"}


def same_code(running: CodeType, compiled: CodeType, assert_lines: set[int]) -> bool:
    if running == compiled:
        return True
    if any("@pytest_ar" in code.co_names for code in codes_in(running)):
        return _outside_asserts(running, assert_lines) == _outside_asserts(compiled, assert_lines)
    return [*map(_program, codes_in(running))] == [*map(_program, codes_in(compiled))]


def _program(code: CodeType) -> Any:
    """The instructions in order, with jumps and handlers given by instruction and not by byte."""
    bytecode: Any = dis.Bytecode(code)
    kept = [each for each in bytecode if each.opname not in INCIDENTAL]
    offsets = [each.offset for each in kept]
    steps = [(i.opname, bisect.bisect_left(offsets, i.argval)) if i.opcode in JUMPS else _step(i) for i in kept]
    handlers = [[bisect.bisect_left(offsets, offset) for offset in each[:3]] for each in bytecode.exception_entries]
    return _parameters(code), steps, handlers


def _outside_asserts(code: CodeType, skipped: set[int]) -> set[Any]:
    """pytest rewrites assert statements at import, which also moves the jumps around them."""
    found: set[Any] = {_parameters(code)}
    for instruction in (each for part in codes_in(code) for each in dis.get_instructions(part)):
        place, name = instruction.positions, instruction.opname
        if place and place.lineno not in skipped and name not in INCIDENTAL | EXITS and instruction.argrepr != "None":
            step = name.partition("_IF_")[2] if instruction.opcode in JUMPS else _step(instruction)
            found.add((place.lineno, place.end_col_offset, step))
    return found


def _parameters(code: CodeType) -> Any:
    stars = code.co_flags & 0b1100
    count = code.co_argcount + code.co_kwonlyargcount + stars.bit_count()
    return code.co_posonlyargcount, code.co_argcount, stars, code.co_varnames[:count]


def _step(instruction: dis.Instruction) -> tuple[str, str]:
    value = instruction.argval
    shown = "code" if isinstance(value, CodeType) else sorted(map(repr, value)) if type(value) is frozenset else value
    return SYNONYMS.get(instruction.opname, instruction.opname).removesuffix("_CHECK"), repr(shown)
