"""The templates' samples at other points: each value must be the plain call's, and each slope right."""

import contextlib
import functools
import operator
import warnings

import numpy as np
from case import flat, leaves, random_like, slope, tree_map
from numpy.testing import assert_allclose

import s2sad
from fuzz.properties import fresh

STEP = 1e-6


def _mixed_signs(x):
    return np.where(np.random.default_rng([0, *np.shape(x)]).random(np.shape(x)) < 0.4, -x, x)


MOVES = {
    "negated": np.negative,
    "mixed signs": _mixed_signs,
    "centred": lambda x: 3 * (x - 1),
    "large": lambda x: 9 * x,
    "small": lambda x: x / 30,
    "reversed": np.flip,
}


def moved(args, move, which):
    def one(leaf):
        found = np.asarray(move(leaf), np.result_type(leaf))
        return found if isinstance(leaf, np.ndarray) else type(leaf)(found)

    return tuple(tree_map(one, arg) if which in (None, i) else arg for i, arg in enumerate(args))


def points_near(sample):
    """Each move of all the arguments, and of each alone."""
    inexact = [i for i, arg in enumerate(sample.args) if leaves(arg)]
    for name, move in MOVES.items():
        for which in [None, *inexact[: 4 * (len(inexact) > 1)]]:
            yield f"{name} ({'all' if which is None else which})", moved(sample.args, move, which)


def _smooth_slope(f, args, tangents):
    """None at a kink or a jump, and where the function is not finite or raises nearby."""

    def at(step):
        parts = iter(leaves(tangents))
        return flat(f(*tree_map(lambda leaf: operator.iadd(fresh(leaf), step * next(parts)), args)))

    with contextlib.suppress(Exception):
        found, error = (each / STEP for each in slope(at, 0.0, STEP))
        bend, scale = np.abs(at(STEP) - 2 * at(0.0) + at(-STEP)) / STEP, np.max(np.abs(found), initial=1)
        if scale < 1e6 and np.all(error < 1e-7 * scale) and np.all(bend < 1e-4 * scale):
            return found


def check(f, args):
    try:
        expected = f(*tree_map(fresh, args))
    except Exception:
        return
    wrt, tangents = tuple(i for i, arg in enumerate(args) if leaves(arg)), random_like(args, seed=2)
    try:
        value, pullback = s2sad.vjp(f, *args, argnums=wrt, strict=True)
        forward = s2sad.jvp(f, args, tuple(each if i in wrt else None for i, each in enumerate(tangents)), strict=True)[
            1
        ]
        cotangent = random_like(value, seed=3)
        backward = pullback(cotangent)
    except s2sad.DifferentiationError:
        return
    described = [[(np.shape(leaf), np.result_type(leaf)) for leaf in leaves(each)] for each in (value, expected)]
    assert described[0] == described[1], f"kinds: {described}"
    scale = np.max(np.abs(flat(expected)), initial=0, where=np.isfinite(flat(expected)))
    assert_allclose(flat(value), flat(expected), 1e-7, 1e-10 * scale + 1e-13, err_msg="value")
    if (found := _smooth_slope(f, args, tangents)) is None:
        return
    scale = np.max(np.abs(found), initial=1)
    assert_allclose(flat(forward), found, 0, 1e-5 * scale, err_msg="forward")
    along = flat(backward) @ flat([tangents[i] for i in wrt])
    assert_allclose(along, found @ flat(cotangent), 0, 1e-5 * scale * max(len(found), 1), err_msg="reverse")


def check_near(sample):
    for name, args in points_near(sample):
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                check(functools.partial(sample.call, sample.function), args)
        except Exception as error:
            error.add_note(f"with these arguments {name}")
            raise
