"""The integer arithmetic that a plan does at run time, before its loops start: lengths, offsets and their checks."""

from typing import Any

MOST_CHUNKS = 64
CHUNK_WORK = 500_000.0
"""In operations on one element: enough to pay for starting a thread."""


class LengthsDiffer(ValueError):
    """Either the call is wrong, or it broadcasts an axis that the plan does not know to have length 1."""


def length_of(array: Any, axis: int) -> int:
    return array.shape[axis]  # type: ignore[no-any-return]


def trimmed(length: int, by: int) -> int:
    return length - by if length > by else 0


def shorter(length: int, other: int) -> int:
    return length if length < other else other


def slice_bound(bound: int, length: int, lowest: int) -> int:
    """Where a slice starts or stops. `lowest` is -1 for one that runs backwards, and otherwise 0."""
    bound += length if bound < 0 else 0
    return lowest if bound < lowest else length + lowest if bound > length + lowest else bound


def steps_between(start: int, stop: int, step: int) -> int:
    return (stop - start - 1) // step + 1 if stop > start else 0


def position(index: int, length: int) -> int:
    if index < -length or index >= length:
        raise IndexError("an index is out of bounds")
    return index + length if index < 0 else index


def wrapped(shift: int, length: int) -> int:
    return shift % length if length > 0 else 0


def chunk_count(lengths: tuple[int, ...], cost: int, private: tuple[int, ...]) -> int:
    """Into how many chunks to cut the first of these loops, if each needs an array of the shape `private`.

    It depends on sizes alone, so that a sum is the same on any number of cores.
    """
    elements, each = 1.0, 4.0
    for length in lengths:
        elements *= length
    for length in private:
        each *= length
    chunks = 1
    while 2 * chunks <= MOST_CHUNKS and 2 * chunks <= lengths[0] and 2 * chunks * each <= elements:
        if 2 * chunks * CHUNK_WORK > elements * cost:
            return chunks
        chunks *= 2
    return chunks


def require_equal(length: int, other: int) -> None:
    if length != other:
        raise LengthsDiffer("the lengths of two axes differ")


def require_at_least(length: int, least: int) -> None:
    if length < least:
        raise ValueError("an axis is too short")


LENGTHS = (trimmed, shorter, slice_bound, steps_between, position, wrapped, chunk_count)
CHECKS = (require_equal, require_at_least)
