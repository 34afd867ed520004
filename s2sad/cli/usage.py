"""The error for a command that cannot be carried out as it was given."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class UsageError(Exception):
    """Printed without a traceback, with exit status 2."""


def suggestion(wrong: str, right: Iterable[str]) -> str:
    """The end of a message about an unknown word, which names the nearest known one."""
    known = list(right)
    nearest = difflib.get_close_matches(wrong, known, n=1, cutoff=0)
    return f": did you mean {nearest[0]!r}? (known: {', '.join(known)})" if nearest else ""
