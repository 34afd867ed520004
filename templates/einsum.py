"""np.einsum. Its transpose for one operand is another einsum, with that operand's labels as the output."""

import string
from typing import Any

import numpy as np

from s2sad.registry import Aliasing, OneOf, composite, constant, helper, multilinear, view
from s2sad.templates import Array
from s2sad.templates.positions import positions_in, refitted, sent_back, tiny


@helper
def einsum_labels(subscripts: str, ranks: tuple[int, ...]) -> tuple[list[str], str]:
    """The labels of each operand and of the result, with letters in place of the ellipsis."""
    given, arrow, output = subscripts.replace(" ", "").partition("->")
    if not arrow:
        output = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))
    terms = given.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(c for c in string.ascii_letters if c not in given)[: max(hidden)]
    inputs = [term.replace("...", spare[len(spare) - n :]) for term, n in zip(terms, hidden, strict=True)]
    return inputs, output.replace("...", spare)


@helper
def einsum_transpose(subscripts: str, ranks: tuple[int, ...], i: int) -> tuple[str, tuple[int, ...], str]:
    """For operand i: the subscripts of the transpose, the axes that it alone has, and its diagonal if it has one."""
    inputs, output = einsum_labels(subscripts, ranks)
    sources = ",".join([output, *inputs[:i], *inputs[i + 1 :]])
    distinct = "".join(dict.fromkeys(inputs[i]))
    shared = "".join(c for c in distinct if c in sources)
    lone = tuple(axis for axis, c in enumerate(distinct) if c not in sources)
    return f"{sources}->{shared}", lone, f"{inputs[i]}->{distinct}" if distinct != inputs[i] else ""


@helper
def einsum_subscripts(*sublists: Any) -> str:
    """The text for the labels of each operand, and then of the result or None."""
    letters = string.ascii_uppercase + string.ascii_lowercase
    terms = ["".join("..." if label is ... else letters[label] for label in labels or ()) for labels in sublists]
    return ",".join(terms[:-1]) + ("" if sublists[-1] is None else f"->{terms[-1]}")


constant(einsum_transpose, example=lambda *args: OneOf(("", (), ""), ("", (0,), "")))
constant(einsum_subscripts, example=lambda *sublists: "")


@helper
def relabelled(a: Array, subscripts: str) -> Array:
    """The einsum of one operand, which is a view if it sums nothing."""
    return np.einsum(subscripts, a)


def sums_nothing(subscripts: Any) -> bool:
    if not isinstance(subscripts, str):
        return False
    given, arrow, output = subscripts.partition("->")
    letters = [c for c in given if c.isalpha()]
    return set(letters) <= set(output) if arrow else len(set(letters)) == len(letters)


@view(
    relabelled,
    when=lambda a, subscripts: sums_nothing(subscripts),
    example=lambda a, subscripts: np.einsum(subscripts, tiny(a)),
)
def relabelled_adjoint(a: Array, subscripts: str, *, dy: Array) -> Array:
    return sent_back(dy, relabelled(positions_in(np.shape(a)), subscripts), np.shape(a))


def example_of_any_labels(a: Array, subscripts: str) -> OneOf:
    return OneOf(*(tiny(a, ndim)[()] for ndim in range(np.ndim(a) + 1)))


@view(relabelled, aliasing=Aliasing.SOMETIMES, example=example_of_any_labels)
def relabelled_or_summed_adjoint(a: Array, subscripts: str, *, dy: Array) -> Array:
    return einsum_share(subscripts, (a,), 0, dy, False)


def is_interleaved(operands: tuple[Any, ...], **options: Any) -> bool:
    """Whether the call starts with an array, and so gives its labels as lists."""
    return not (isinstance(operands[0], str) or str(getattr(operands[0], "kind", "")) == "str")


@composite(np.einsum, when=is_interleaved)
def interleaved(*operands: Any, **options: Any) -> Array:
    count = len(operands) // 2
    output = tuple(operands[-1]) if len(operands) % 2 else None
    subscripts = einsum_subscripts(*[tuple(labels) for labels in operands[1::2]], output)
    return np.einsum(subscripts, *operands[: 2 * count : 2], **options)


@composite(np.einsum, when=lambda subscripts, **others: sums_nothing(subscripts))
def rearrangement(subscripts: str, a: Array, /, *, dtype: Any = None, order: str = "K", optimize: Any = False) -> Array:
    return relabelled(a, subscripts)


@composite(np.einsum, when=lambda subscripts, **others: not isinstance(subscripts, str))
def rearrangement_or_sum(subscripts: str, a: Array, /, *, optimize: Any = False) -> Array:
    return relabelled(a, subscripts)


def einsum_share(subscripts: str, operands: tuple[Array, ...], i: int, dy: Array, optimize: Any) -> Array:
    transposed, lone, diagonal = einsum_transpose(subscripts, tuple(np.ndim(a) for a in operands), i)
    factors, shape = (dy, *operands[:i], *operands[i + 1 :]), np.shape(operands[i])
    share = np.einsum(transposed, *factors, optimize=optimize) if optimize else np.einsum(transposed, *factors)
    share = np.expand_dims(share, lone) if lone else share
    if diagonal:
        positions = relabelled(positions_in(shape), diagonal)
        return sent_back(refitted(share, np.shape(positions)), positions, shape)
    return refitted(share, shape)


def is_contraction(subscripts: Any, operands: tuple[Any, ...] = (), **options: Any) -> bool:
    return len(operands) > 1 or (isinstance(subscripts, str) and not sums_nothing(subscripts))


def example_of_einsum(subscripts: str, *operands: Array, optimize: Any = False, **options: Any) -> Any:
    operands = tuple(map(tiny, operands))
    return np.einsum(subscripts, *operands, optimize=bool(optimize), **options)


@multilinear(np.einsum, wrt=("operands",), when=is_contraction, example=example_of_einsum)
def einsum(
    subscripts: str,
    /,
    *operands: Array,
    dtype: Any = None,
    order: str = "K",
    casting: str = "safe",
    optimize: Any = False,
    dy: Array,
) -> Any:
    return tuple(einsum_share(subscripts, operands, i, dy, optimize) for i in list(range(len(operands))))
