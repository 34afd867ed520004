"""Every way of differentiating a program agrees with finite differences, and with every other."""

import contextlib

import numpy as np
import stepwise
from case import flat, leaves, random_like, slope, tree_map
from numpy.testing import assert_allclose, assert_array_equal

import s2sad

LARGEST = 1e3
STEP = 1e-6


class Unsuitable(Exception):
    """The program proves nothing at this point."""


def fresh(leaf, dtype=None):
    """A copy with the same strides, on which it depends whether `ravel` gives a view."""
    if not isinstance(leaf, np.ndarray):
        return leaf
    reach = sum(abs(stride) * length for stride, length in zip(leaf.strides, leaf.shape, strict=True)) // leaf.itemsize
    memory = np.zeros(2 * reach + 1, dtype or leaf.dtype)
    strides = [stride // leaf.itemsize * memory.itemsize for stride in leaf.strides]
    copy = np.lib.stride_tricks.as_strided(memory[reach:], leaf.shape, strides)
    copy[...] = leaf
    return copy


class Trial:
    """The reference is the compiled path, which is compared with differences in double precision."""

    def __init__(self, f, args, wrt):
        self.f, self.args, self.wrt = f, args, wrt
        self.tolerance = 1e-3 if np.finfo(args[0].dtype).bits == 32 else 1e-9
        self.tangents = tuple(each if i in wrt else None for i, each in enumerate(random_like(args, seed=2)))
        try:
            self.value = f(*tree_map(fresh, args, fresh))
        except (ValueError, IndexError, TypeError) as error:
            raise Unsuitable("raises") from error
        if not abs(self.value) < LARGEST:
            raise Unsuitable("is too large")
        self.expected_slope = self.difference(f)

    def difference(self, function):
        """The slope along the tangents, unless a kink or a jump is near."""

        def at(step):
            def moved(leaf, tangent):
                wide = fresh(np.asarray(leaf), np.result_type(leaf, np.float64))
                wide += step * np.asarray(0 if tangent is None else tangent, wide.dtype)
                return wide if isinstance(leaf, np.ndarray) else wide[()] if hasattr(leaf, "dtype") else wide.item()

            def moved_tree(tree, tangent):
                parts = iter(leaves(tangent))
                return tree_map(lambda leaf: moved(leaf, next(parts, None)), tree)

            return flat(function(*map(moved_tree, self.args, self.tangents)))

        found, error = (each / STEP for each in slope(at, 0.0, STEP))
        bend, scale = np.abs(at(STEP) - 2 * at(0.0) + at(-STEP)) / STEP, np.max(np.abs(found), initial=1)
        if not (scale < LARGEST and np.all(error < 1e-7 * scale) and np.all(bend < 1e-4 * scale)):
            raise Unsuitable("is not smooth")
        return found

    def agree(self, what, found, expected, least=0.0):
        scale = np.max(np.abs(flat(expected)), initial=1)
        assert_allclose(flat(found), flat(expected), 0, max(self.tolerance, least) * scale, False, err_msg=what)

    def both_modes(self, what, **options):
        value, gradient = s2sad.value_and_grad(self.f, self.wrt, **options)(*self.args)
        self.agree(f"{what}: value", value, self.value)
        for d, primal in zip(leaves(gradient), leaves([self.args[i] for i in self.wrt]), strict=True):
            assert (type(d), np.shape(d), np.result_type(d)) == (type(primal), np.shape(primal), np.result_type(primal))
        if not np.max(np.abs(flat(gradient)), initial=0) < LARGEST and np.all(np.isfinite(flat(gradient))):
            raise Unsuitable("is too large")
        along = flat(gradient) @ flat(self.tangents)
        self.agree(f"{what}: differences", along, self.expected_slope, least=1e-6)
        self.agree(f"{what}: dot product", s2sad.jvp(self.f, self.args, self.tangents, **options), (self.value, along))
        return gradient

    def compiled(self):
        self.gradient = self.both_modes("compiled", strict=True)
        self.agree("gradient alone", s2sad.grad(self.f, self.wrt)(*self.args), self.gradient)

    def general(self):
        with stepwise.forced():
            self.agree("general", self.both_modes("general"), self.gradient)

    def native_pair(self):
        found = s2sad.value_and_grad(self.f, self.wrt, jit=True)(*self.args)
        self.agree("jit", found, (self.value, self.gradient))

    def native_gradient(self):
        self.agree("jit", s2sad.grad(self.f, self.wrt, jit=True)(*self.args), self.gradient)

    def native_tangent(self):
        found = s2sad.jvp(self.f, self.args, self.tangents, jit=True)
        self.agree("jit", found, (self.value, flat(self.gradient) @ flat(self.tangents)))

    def native_pullback(self):
        self.pullback(jit=True)

    def pullback(self, **options):
        _, pull = s2sad.vjp(self.f, *self.args, argnums=self.wrt, **options)
        self.agree(f"pullback {options}", [pull(1.0), pull(1.0)], [self.gradient] * 2)

    def checkpoint(self):
        self.pullback(checkpoint=True)

    def second(self):
        gradient = s2sad.grad(self.f, self.wrt)
        product = s2sad.jvp(gradient, self.args, self.tangents)[1]
        _, pull = s2sad.vjp(gradient, *self.args, argnums=self.wrt)
        self.agree("reverse over reverse", pull(tuple(self.tangents[i] for i in self.wrt)), product)
        with contextlib.suppress(Unsuitable):
            self.agree("second differences", product, self.difference(gradient), least=1e-6)

    def over_forward(self):
        f, tangents = self.f, self.tangents

        def along(*args):
            return s2sad.jvp(f, args, tangents)[1]

        product = s2sad.jvp(s2sad.grad(f, self.wrt), self.args, tangents)[1]
        self.agree("reverse over forward", s2sad.grad(along, self.wrt)(*self.args), product)
        self.agree("forward over forward", s2sad.jvp(along, self.args, tangents)[1], flat(product) @ flat(tangents))

    def hessian(self):
        if not (np.iscomplexobj(self.args[0]) or any(isinstance(arg, list) for arg in self.args)):
            first = self.tangents[self.wrt[0]]
            alone = tuple(first if i == self.wrt[0] else None for i in range(len(self.args)))
            product = s2sad.jvp(s2sad.grad(self.f, self.wrt[0]), self.args, alone)[1]
            found = s2sad.hessian(self.f, self.wrt[0])(*self.args)
            self.agree("Hessian", np.tensordot(found, first, np.ndim(first)), product)
            by_rows = s2sad.jacobian(s2sad.grad(self.f, self.wrt[0]), self.wrt[0], backend=s2sad.backends.Reverse())
            self.agree("Hessian by rows", by_rows(*self.args), found)

    def jacobian(self):
        if not np.iscomplexobj(self.args[0]):
            found = s2sad.jacobian(self.f, self.wrt, backend=s2sad.backends.Forward())(*self.args)
            self.agree("batched", found, self.gradient)
            f = self.f
            found = s2sad.jacobian(lambda *args: f(*args) * np.ones(2), self.wrt)(*self.args)
            self.agree("batched rows", tree_map(lambda rows: rows[1], found), self.gradient)


def check(f, args, wrt, extra):
    """Gives a word for what was checked. `extra` names one more method of Trial, if any."""
    before = flat(args)
    trial, outcome = Trial(f, args, wrt), "compiled and general"
    try:
        trial.compiled()
    except s2sad.DifferentiationError as refusal:
        assert refusal.position, refusal
        trial.gradient, outcome = trial.both_modes("not compiled"), "general only"
    else:
        trial.general()
    if extra:
        getattr(trial, extra)()
    assert_array_equal(flat(args), before, "the arguments were changed")
    return outcome
