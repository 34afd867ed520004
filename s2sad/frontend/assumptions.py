"""What a program assumes of the world outside it."""

from __future__ import annotations

from dataclasses import dataclass, field

from s2sad.conditions import Conditions
from s2sad.ir.nodes import Block, Guard, Input, Var


@dataclass
class Assumptions(Conditions):
    """What the program reads from outside, and all that must hold for it to be right."""

    inputs: list[Input] = field(default_factory=list)
    prologue: Block = field(default_factory=list)
    guards: dict[Guard, None] = field(default_factory=dict)
    read_at_entry: dict[str, Var] = field(default_factory=dict)
    originals: dict[str, Var] = field(default_factory=dict)
    """Objects as they were at entry, to tell whether unknown code has replaced them."""
