"""The mathematics: one template for each primitive. docs/templates.md says how to write one.

The compiler reads these functions as source and splices them into generated code. Those marked as helpers are
printed there instead, so they may use NumPy, the standard library and other helpers, and nothing of s2sad's.
"""

from typing import Any

Array = Any
"""A number or an array, on any device."""
Axes = int | tuple[int, ...] | None
Shape = Any


def object_of(argument: Any) -> Any:
    """For a `when` test: the compiler wraps an object of the user's, and the general path does not."""
    return getattr(argument, "value", argument)
