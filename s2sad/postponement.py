"""Putting off the compilation of much installed code until the general path has shown that it will repay the wait.

Both measures are counts and not times, so that a program takes the same paths, and gives the same digits, in each run.
"""

import math

from s2sad.errors import DifferentiationError, Position

MOST_OPERATIONS = 1_500
"""Compiling this many takes about a second."""
STEPS_TO_REPAY = 100_000
"""Recording this many takes about as long."""
ADVICE = "Pass strict=True to compile it at once."


def postponement(position: Position | None) -> DifferentiationError:
    reason = "this calls so much installed code that it is compiled only once it has run for long"
    return DifferentiationError(reason, position, ADVICE)


def is_postponement(outcome: object) -> bool:
    return isinstance(outcome, DifferentiationError) and outcome.advice == ADVICE


class Usage:
    """How much the general path has done for one derivative."""

    def __init__(self) -> None:
        self.steps: float = 0

    def repays(self, outcome: object, unfinished_steps: int = 0) -> bool:
        """Whether this is a compilation that was put off, and should be no longer."""
        return is_postponement(outcome) and self.steps + unfinished_steps > STEPS_TO_REPAY

    def put_off_for_good(self) -> None:
        """A frozen cache lacks what the run that filled it was too short to need."""
        self.steps = -math.inf
