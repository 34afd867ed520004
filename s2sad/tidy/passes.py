"""The order of the tidying passes."""

from s2sad.ir.nodes import Program
from s2sad.tidy.common import share_common_expressions
from s2sad.tidy.constants import fold_constants
from s2sad.tidy.copies import remove_copies
from s2sad.tidy.dead_code import remove_dead_code
from s2sad.tidy.metadata import redirect_metadata


def tidy(program: Program) -> None:
    for step in (fold_constants, redirect_metadata, remove_copies, share_common_expressions):
        remove_dead_code(program)
        step(program)
    remove_dead_code(program)
