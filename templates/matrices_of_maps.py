"""Matrices and transposes of linear functions, found one unit vector at a time.

A function goes from a tree like `source` to a tree like `target`. A tree's elements are counted leaf after leaf.
"""

from typing import Any

import numpy as np

from s2sad.registry import constant, helper
from s2sad.templates import Array
from s2sad.templates.buffers import cast, derivative_like, direction_like
from s2sad.templates.complex import abs2
from s2sad.trees import leaves_beside, leaves_of, with_leaves


def ends_of(tree: Any) -> list[int]:
    """Where each leaf starts, and where the last one ends."""
    ends = [0]
    for leaf in leaves_of(tree):
        ends.append(ends[-1] + np.size(leaf) if len(ends) > 1 else np.size(leaf))
    return ends


def size_of(tree: Any) -> int:
    return ends_of(tree)[-1]


def any_complex(tree: Any) -> bool:
    found = False
    for leaf in leaves_of(tree):
        found = found or np.iscomplexobj(leaf)
    return found


def raveled(tree: Any) -> Array:
    parts = [leaf if np.ndim(leaf) == 1 else np.ravel(leaf) for leaf in leaves_of(tree)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts) if len(parts) else np.zeros(0)


def unraveled(vector: Array, like: Any) -> Any:
    """A fresh tree of the same kinds. A real leaf gets the real part."""
    ends = ends_of(like)
    parts = [np.reshape(vector[ends[i] : ends[i + 1]], np.shape(leaf)) for i, leaf in enumerate(leaves_of(like))]
    return with_leaves(like, [derivative_like(*pair) for pair in zip(parts, leaves_of(like), strict=True)])


def positions_of(tree: Any) -> list[Array]:
    ends, found = ends_of(tree), []
    for i, leaf in enumerate(leaves_of(tree)):
        found.append(np.reshape(np.arange(ends[i], ends[i + 1]), np.shape(leaf)) if np.ndim(leaf) else ends[i])
    return found


def unit(tree: Any, positions: list[Array], k: int, one: complex = 1.0) -> Any:
    ones = [one if np.iscomplexobj(leaf) else one.real for leaf in leaves_of(tree)]
    return with_leaves(tree, [(place == k) * each for place, each in zip(positions, ones, strict=True)])


def empty_matrix(source: Any, target: Any) -> Array:
    return np.empty((size_of(target), size_of(source)), np.result_type(1.0, *leaves_of((source, target))))


def batched(linear: Any) -> Any:
    """None, or where the compiler can: a function of many directions at once, and the arrays that it reads."""
    return None


@helper
def batch_width(*sizes: int) -> int:
    """As many directions as keep arrays of these sizes in the processor's cache."""
    return max(1, 2**14 // max(1, *sizes))


constant(batch_width)


def fill_in_batches(matrix: Array, batched_map: Any, source: Any) -> None:
    """Each row becomes the image of a unit vector."""
    many, read = batched_map
    width, positions = batch_width(*matrix.shape, *[np.size(array) for array in read]), positions_of(source)
    for start in range(0, len(matrix), width):
        chosen = np.arange(len(matrix))[start : start + width]
        units = [
            cast(chosen[(slice(None),) + (None,) * np.ndim(leaf)] == place, np.result_type(leaf).type)
            for leaf, place in zip(leaves_of(source), positions, strict=True)
        ]
        images = [np.reshape(image, (len(chosen), np.size(image[0]))) for image in many(len(chosen), units)]
        matrix[start : start + width] = images[0] if len(images) == 1 else np.concatenate(images, 1)


def by_columns(push: Any, source: Any, target: Any, in_batches: bool) -> Array:
    matrix, positions = empty_matrix(source, target), positions_of(source)
    many = batched(push) if in_batches and len(leaves_of(target)) else None
    if many is not None:
        fill_in_batches(matrix.T, many, source)
        return matrix
    for column in range(matrix.shape[1]):
        matrix[:, column] = raveled(push(unit(source, positions, column)))
    return matrix


def pulls_needed(target: Any) -> int:
    return 2 * size_of(target) if any_complex(target) else size_of(target)


def by_rows(pull: Any, source: Any, target: Any, in_batches: bool) -> Array:
    matrix, positions = empty_matrix(source, target), positions_of(target)
    many = batched(pull) if in_batches and len(leaves_of(source)) and not any_complex((source, target)) else None
    if many is not None:
        fill_in_batches(matrix, many, target)
        return matrix
    for row in range(matrix.shape[0]):
        gradient = raveled(pull(unit(target, positions, row)))
        matrix[row] = np.real(gradient) if np.iscomplexobj(gradient) else gradient
        if any_complex(target):
            matrix[row] += 1j * np.real(raveled(pull(unit(target, positions, row, 1j))))
    return matrix


def blocks_of(matrix: Array, target: Any, source: Any) -> Any:
    """A tree like the target, whose leaves are trees like the source."""
    whole = len(leaves_of((source, target))) == 2
    tops, lefts, rows = ends_of(target), ends_of(source), []
    for i, y in enumerate(leaves_of(target)):
        blocks = []
        for j, x in enumerate(leaves_of(source)):
            block = matrix if whole else matrix[tops[i] : tops[i + 1], lefts[j] : lefts[j + 1]]
            if not whole:
                block = np.array(block if np.iscomplexobj(y) else np.real(block), np.result_type(x, y))
            blocks.append(shaped(block, y, x))
        rows.append(with_leaves(source, blocks))
    return with_leaves(target, rows)


def shaped(block: Array, y: Array, x: Array) -> Array:
    if np.ndim(y) == 1 and np.ndim(x) == 1:
        return block
    return np.reshape(block, np.shape(y) + np.shape(x)) if np.ndim(y) + np.ndim(x) else block[0, 0]


def transposed(linear: Any, source: Any, target: Any, given: Any) -> Any:
    """The adjoint of `linear`, applied to a tree like its target."""
    parts = [direction_like(leaf, part, name) for leaf, part, name in leaves_beside(target, given, "direction")]
    weights, positions = np.conjugate(raveled(parts)), positions_of(source)
    found = np.zeros(size_of(source), complex if any_complex(source) else float)
    for k in range(size_of(source)):
        found[k] = np.real(np.sum(weights * raveled(linear(unit(source, positions, k)))))
        if any_complex(source):
            found[k] += 1j * np.real(np.sum(weights * raveled(linear(unit(source, positions, k, 1j)))))
    return unraveled(found, source)


def require_holomorphic(push: Any, pull: Any, source: Any, target: Any) -> None:
    """The Cauchy-Riemann equations, in one direction that has no special relation to any function."""
    complex_places = raveled([np.full(np.size(leaf), 1.0 * np.iscomplexobj(leaf)) for leaf in leaves_of(source)])
    if push is None:
        probe = 2.0 + np.cos(np.arange(size_of(target)))
        along, across = [complex_places * raveled(pull(unraveled(probe * turn, target))) for turn in (1.0, 1j)]
    else:
        probe = (2.0 + np.cos(np.arange(size_of(source)))) * complex_places
        along, across = [raveled(push(unraveled(probe * turn, source))) for turn in (1.0, 1j)]
    single = np.result_type(1j, *leaves_of((source, target))) == np.complex64
    if np.sum(abs2(across - 1j * along)) > (1e-5 if single else 1e-12) * np.sum(abs2(along) + abs2(across)):
        raise ValueError("holomorphic=True was passed, but the function is not holomorphic here: use jvp or vjp")
