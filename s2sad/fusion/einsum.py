"""np.einsum as a matrix product, or else as a sum of elementwise products."""

from __future__ import annotations

import functools

import numpy as np

from s2sad.analyses.storage import NotNative, storage_of
from s2sad.fusion import products, views
from s2sad.fusion.builder import Builder, new_array
from s2sad.fusion.elementwise import (
    alike,
    converted,
    derived,
    lower_by,
)
from s2sad.fusion.plan import Combine, Index
from s2sad.fusion.reductions import WIDER, reduced
from s2sad.ir.nodes import Op, Operand


def _as_matmul(b: Builder, op: Op, terms: list[tuple[str, Operand]], output: str) -> bool:
    """A product of two matrices, or of two stacks of them, is many times faster in BLAS than in a loop nest."""
    stack, rank = output[:-2], len(output)
    is_plain = all(len(set(own)) == len(own) == rank and own.startswith(stack) for own, _ in terms)
    inner = set(terms[0][0]) & set(terms[1][0]) - set(output)
    if len(terms) != 2 or rank not in (2, 3) or not is_plain or len(inner) != 1:
        return False
    if any(1 in b.shape(operand) for _, operand in terms):
        return False
    factors = []
    for wanted in (stack + output[-2] + min(inner), stack + min(inner) + output[-1]):
        own, operand = next(term for term in terms if set(term[0]) == set(wanted))
        if own != wanted:
            transposed = alike(operand, storage_of(operand).type)
            operand = derived(b, np.matrix_transpose, (operand,), transposed, views.permuted)
        factors.append(operand)
    lower_by(b, Op(op.targets, np.matmul, tuple(factors), {}, op.origin), products.RULES[np.matmul])
    return True


def einsum(b: Builder, op: Op) -> bool:
    """Without `optimize`, NumPy too runs one loop for each letter."""
    text, *operands = op.args
    result = storage_of(op.target)
    if (
        op.kwargs
        or not isinstance(text, str)
        or "->" not in text
        or "." in text
        or len(operands) < 2
        or result.letter not in "fc"
    ):
        raise NotNative("this einsum has options, an ellipsis, or no products of floats")
    inputs, _, output = text.replace(" ", "").partition("->")
    terms = list(zip(inputs.split(","), operands, strict=True))
    if _as_matmul(b, op, terms, output):
        return True
    letters = list(dict.fromkeys("".join(sorted(inputs.split(","), key=len, reverse=True))))
    product = None
    for own, operand in terms:
        lengths = list(zip(own, b.shape(operand), strict=True))
        shape = tuple(functools.reduce(b.lengths.equate, [n for x, n in lengths if x == y] or [1]) for y in letters)
        spread = new_array(result.type, len(letters), "")
        b.define(
            spread, shape, lambda at, own=own, each=operand: b.element(each, tuple(at[letters.index(x)] for x in own))
        )
        product = spread if product is None else derived(b, np.multiply, (product, spread), alike(spread, result.type))
    assert product is not None
    wide, summed = WIDER.get(result.type, result.type), {k for k, x in enumerate(letters) if x not in output}
    total = reduced(b, product, summed, Combine.SUM, product if output else op.target, wide)
    if not output:
        return converted(b, total, op.target)
    shape = tuple(b.shape(total)[letters.index(x)] for x in output)
    b.define(
        op.target,
        shape,
        lambda at: b.element(total, tuple(at[output.index(x)] if x in output else Index() for x in letters)),
    )
    return True
