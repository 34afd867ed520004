"""KDTree and cKDTree. Which points are neighbours is constant, and their distances are differentiated."""

import functools
import operator
from typing import Any

import numpy as np
from scipy import sparse, spatial

from s2sad.general import callbacks
from s2sad.general.recorder import Recorder
from s2sad.registry import recorded
from s2sad.templates import Array
from s2sad.templates.scipy_sparse_entries import Flow, deliver

ADVICE = "Take the indices from the tree, and compute the rest from the points."


def built(cls: Any, recorder: Recorder, /, data: Array, *args: Any, **kwargs: Any) -> Any:
    if recorder.recording.reaches(args, kwargs):
        recorder.refuse("a tree has no derivative rule for its `boxsize`", ADVICE)
    points = callbacks.as_array(recorder, data)
    tree = callbacks.plainly(recorder, cKDTree if cls is spatial.cKDTree else cls, data, *args, **kwargs)
    if not recorder.recording.holds(tree.data):
        callbacks.carry(recorder, tree.data, [(sparse.eye_array(points.size), points)])
    for bound, extreme in (tree.maxes, np.max), (tree.mins, np.min):
        if points.size:
            callbacks.carry(recorder, bound, [(np.eye(tree.m), recorder.call(extreme, points, 0))])
    return tree


def distances(recorder: Recorder, tree: Any, points: Array, i: Array, j: Array, p: float) -> Array:
    """From each points[i] to the tree's point j."""
    if recorder.recording.holds(p):
        recorder.refuse("a tree has no derivative rule for the order `p` of its norm", ADVICE)
    ends = recorder.call(operator.getitem, points, i), recorder.call(operator.getitem, tree.data, j)
    gaps = recorder.call(np.subtract, *ends)
    if tree.boxsize is not None:
        turns = np.round(gaps / np.where(tree.boxsize > 0, tree.boxsize, np.inf))
        gaps = recorder.call(np.subtract, gaps, turns * tree.boxsize)
    if p == np.inf:
        return recorder.call(np.max, recorder.call(np.abs, gaps), 1)
    return recorder.call(np.linalg.norm, gaps, int(p) if p in (1, 2) else p, 1)


def query(
    method: Any,
    recorder: Recorder,
    tree: Any,
    x: Array,
    k: Any = 1,
    eps: float = 0,
    p: float = 2,
    *args: Any,
    **kwargs: Any,
) -> Any:
    points = recorder.call(np.reshape, callbacks.as_array(recorder, x), (-1, tree.m))
    lengths, neighbours = callbacks.plainly(recorder, method, tree, x, k, eps, p, *args, **kwargs)
    found = np.flatnonzero(np.ravel(neighbours) < tree.n)
    if not found.size:
        return lengths, neighbours
    each = np.size(neighbours) // len(points)
    source = distances(recorder, tree, points, found // each, np.ravel(neighbours)[found], p)
    return deliver(recorder, lengths, [Flow(found, source, np.arange(found.size))]), neighbours


def sparse_distance_matrix(
    method: Any, recorder: Recorder, tree: Any, other: Any, max_distance: float, p: float = 2, *args: Any, **kwargs: Any
) -> Any:
    matrix = callbacks.plainly(recorder, method, tree, other, max_distance, p, *args, **kwargs)
    if not sparse.issparse(matrix):
        recorder.refuse("sparse_distance_matrix has a derivative rule only for sparse output", ADVICE)
    i, j = (np.asarray(each, np.int64) for each in matrix.tocoo().coords)
    source = distances(recorder, other, tree.data, i, j, p)
    return deliver(recorder, matrix, [Flow(i * other.n + j, source, np.arange(i.size))])


def indices(method: Any, recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    return callbacks.plainly(recorder, method, *args, **kwargs)


def count_neighbors(
    method: Any,
    recorder: Recorder,
    tree: Any,
    other: Any,
    r: Array,
    p: float = 2,
    weights: Any = None,
    cumulative: bool = True,
) -> Any:
    if recorder.recording.reaches(weights):
        recorder.refuse("count_neighbors has no derivative rule for its weights", ADVICE)
    return callbacks.plainly(recorder, method, tree, other, r, p, weights, cumulative)


METHODS: dict[str, Any] = {formula.__name__: formula for formula in (query, sparse_distance_matrix, count_neighbors)}
METHODS |= dict.fromkeys(("query_ball_point", "query_ball_tree", "query_pairs"), indices)
cKDTree: Any = type("cKDTree", (spatial.cKDTree,), {"tree": property(lambda self: spatial.cKDTree.tree.__get__(self))})
"""A tree of differentiated points. Its nodes are behind a property, where reading them can be refused."""


@recorded(cKDTree.tree.fget, spatial.KDTree.tree.fget)
def nodes(recorder: Recorder, tree: Any) -> Any:
    recorder.refuse("the nodes of a tree of differentiated points have no derivative rule", ADVICE)


for cls in spatial.KDTree, spatial.cKDTree:
    recorded(cls)(functools.partial(built, cls))
    for name, formula in METHODS.items():
        recorded(getattr(cls, name))(functools.partial(formula, getattr(cls, name)))
