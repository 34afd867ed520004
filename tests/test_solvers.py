"""Roots, integrals, differential equations and trees, against finite differences or closed forms in both modes."""

import math

import numpy as np
import pytest
from checking import assert_right, real
from scipy import integrate, optimize, sparse, spatial

import s2sad

P, TIMES, POINTS = real(3), np.array([0.0, 0.5, 1.2]), real(7, 2)
TIGHT = {"rtol": 1e-12, "atol": 1e-12}


class Model:
    def __init__(self, p):
        self.p, self.calls, self.history, self.rates = p, 0, [], np.zeros(2)

    def cubic(self, x):
        self.calls += 1
        return self.p[0] * x**3 + self.p[1] * x - self.p[2]

    def logged(self, x):
        self.history.append(x * self.p[0])
        return self.cubic(x)

    def reusing(self, t, y):
        self.rates[0] = y[1]
        self.rates[1] = -self.p[0] * y[0]
        return self.rates


def system(x, p):
    return [x[0] ** 3 + p[0] * x[0] + 0.3 * x[1] - 2, math.exp(x[1]) + p[1] * x[1] - p[2] * x[0]]


def decay(p, method="RK45", **options):
    def rates(t, y):
        return -p[0] * y * y[::-1] + np.cos(t)

    return integrate.solve_ivp(rates, (p[1] - 2, p[2] + 1), p[:2], method, **(TIGHT | options))


def in_a_loop(p):
    total = 0.0
    for k in p:
        total += optimize.brentq(lambda x: x * x - k - total, 0, 9, xtol=1e-14)  # noqa: B023
    return total


RIGHT = {
    "bisect": lambda p: optimize.bisect(Model(p).cubic, 0, 5, xtol=1e-15),
    "ridder": lambda p: optimize.ridder(Model(p).logged, 0, 5, xtol=1e-15),
    "toms748": lambda p: optimize.toms748(Model(p).cubic, 0, 5, xtol=1e-15),
    "report": lambda p: optimize.brenth(Model(p).cubic, 0, 5, xtol=1e-15, full_output=True)[1].root,
    "root_scalar": lambda p: optimize.root_scalar(Model(p).cubic, bracket=[0, 5], xtol=1e-15).root,
    "with_slope": lambda p: optimize.root_scalar(lambda x: (x * x - p[0], 2 * x), fprime=True, x0=1.0).root,
    "newton_array": lambda p: optimize.newton(lambda x: x**3 + x - p, np.ones(3), tol=1e-13),
    "newton_complex": lambda p: optimize.newton(lambda z: z * z + p[0] * z + 4 * p[1], 1j, tol=1e-13),
    "fsolve": lambda p: optimize.fsolve(system, [1, 0], p, xtol=1e-13, full_output=True)[0],
    "fsolve_scalar": lambda p: optimize.fsolve(Model(p).cubic, 1.0, xtol=1e-12),
    "root": lambda p: optimize.root(system, [1, 0], (p,), tol=1e-13).x,
    "root_lm": lambda p: optimize.root(system, [1, 0], (p,), "lm", tol=1e-14).x,
    "broyden": lambda p: optimize.broyden1(lambda x: system(x, p), [1, 0], f_tol=1e-13),
    "fixed_point": lambda p: optimize.fixed_point(lambda x: np.cos(p * x) / 2, np.ones(3), xtol=1e-14),
    "in_a_loop": in_a_loop,
    "root_of_integral": lambda p: optimize.brentq(
        lambda x: integrate.quad(lambda t: math.exp(p[0] * t), 0, x)[0] - p[1], 0, 3, xtol=1e-14
    ),
    "quad_limits": lambda p: integrate.quad(np.sin, p[0], -p[1])[0],
    "quad_singular": lambda p: integrate.quad(lambda t: math.cos(p[0] * t) / math.sqrt(t), 0, 1, epsabs=1e-13)[0],
    "quad_small": lambda p: 1e20 * integrate.quad(lambda t: 1e-20 * math.exp(-p[0] * t), 0, p[1])[0],
    "quad_weight": lambda p: integrate.quad(lambda t: math.exp(-p[0] * t), 0, p[1], weight="cos", wvar=9)[0],
    "quad_complex": lambda p: integrate.quad(lambda t, k: np.exp(k * t), 0, p[2], p[0] + 1j * p[1], complex_func=True)[
        0
    ],
    "quad_fixed_jump": lambda p: integrate.quad(lambda t: p[0] * t if t < 0.3 else p[1] + 2, 0, 1, points=[0.3])[0],
    "dblquad": lambda p: integrate.dblquad(lambda y, x: math.exp(-p[0] * x * y), 0, p[1], 0, lambda x: p[2] * x)[0],
    "ivp_span": lambda p: (decay(p, "DOP853").y[:, -1], decay(p, "DOP853").t[[0, -1]]),
    "ivp_times": lambda p: decay(p, "LSODA", t_eval=TIMES * p[0] / 2, vectorized=True).y,
    "ivp_buffer": lambda p: integrate.odeint(Model(p).reusing, [1, 0], TIMES, tfirst=True, **TIGHT),
    "ivp_complex": lambda p: integrate.solve_ivp(
        lambda t, y: 1j * p[0] * y * abs(y), (1, 0), [p[1] + 1j * p[2]], "DOP853", **TIGHT
    ).y[0, -1],
    "ivp_sparse": lambda p: integrate.odeint(lambda y, t, a: a @ y, P, -TIMES, (sparse.diags(p[:2], 1),), **TIGHT),
    "odeint_scalar": lambda p: integrate.odeint(lambda y, t: p[1] - p[2] * y[0], p[0], TIMES, **TIGHT),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", RIGHT)
def test_right(name):
    assert_right(RIGHT[name], P)


def test_stiff_equation():
    def final(k):
        return integrate.solve_ivp(lambda t, y: k * (1 - y) + k * t, (0, 1), [0.0], "BDF").y[0, -1]

    np.testing.assert_allclose(s2sad.grad(final)(1e5), 1e-10, rtol=1e-3)


def test_sensitivity_has_its_own_error_control():
    def final(y0):
        return integrate.solve_ivp(lambda t, y: [y[1], -100 * y[0]], (0, 3), y0).y[0, -1]

    np.testing.assert_allclose(s2sad.grad(final)(np.zeros(2)), [math.cos(30), math.sin(30) / 10], rtol=1e-6)


def test_input_that_switches_at_a_fixed_time():
    def final(u):
        return integrate.odeint(lambda y, t: (u if t < 0.5 else 0.0) - y, 0.0, [0, 1])[-1, 0]

    np.testing.assert_allclose(s2sad.grad(final)(2.0), math.exp(-0.5) - math.exp(-1), rtol=1e-6)


@pytest.mark.parametrize("cls", [spatial.KDTree, spatial.cKDTree])
def test_tree(cls):
    def function(points, x):
        tree, periodic = cls(points), cls(points, copy_data=True, boxsize=1.7)
        pairs = tree.query_pairs(0.6, output_type="ndarray")
        return (
            (tree.query(x, 2)[0], tree.query(x[0], p=1)[0], tree.query(points, 2)[0], periodic.query(x, 4)[0]),
            (
                cls(POINTS).query(x, p=np.inf)[0],
                periodic.data[pairs],
                tree.maxes,
                x[0] * len(tree.query_ball_point(x[0], 1)),
            ),
            tree.sparse_distance_matrix(cls(x), 0.6).toarray(),
        )

    assert_right(function, POINTS, real(3, 2), wrt=(0, 1))


def stored(p):
    model = Model(p)
    optimize.brentq(model.logged, 0, 5)
    return model.history[-1]


def by_class_attribute(p):
    class Integrand:
        k = 1.0

        def at(self, t):
            return self.k * t

    Integrand.k = p[0]
    return integrate.quad(Integrand().at, 0, 1)[0] + p[1]


def test_parameter_in_a_class():
    assert_right(by_class_attribute, P)


REFUSED = {
    "stored": stored,
    "did not stop at a root": lambda p: optimize.brentq(lambda x: x + (1 if x > p[0] else -9), 0, 5),
    "singular": lambda p: optimize.fsolve(lambda x: [x[0] + x[1] - p[0]] * 2, [0, 0])[0],
    "jumps near": lambda p: integrate.quad(lambda t: t if t < p[0] else 0.0, 0, 2)[0],
    "jumps near t": lambda p: integrate.odeint(lambda y, t: 1.0 * (t < p[0]), 0, [0, 2])[1, 0],
    "jumps near t =": lambda p: integrate.odeint(lambda y, t: 1 + 1.0 * (y > 2), p[0], [0, 3])[1, 0],
    "not finite": lambda p: integrate.quad(lambda t: (p[0] - t) ** -0.5, 0, p[0])[0],
    "wvar": lambda p: integrate.quad(np.exp, 0, 1, weight="sin", wvar=p[0])[0],
    "dense_output": lambda p: decay(p, dense_output=True).y[0, -1],
    "events": lambda p: decay(p, events=lambda t, y: y[0]).y[0, -1],
    "minimize": lambda p: optimize.minimize(lambda x: (x[0] - p[0]) ** 2, [0.0]).x[0],
    "minimize_scalar": lambda p: optimize.minimize_scalar(Model(p).cubic, bounds=(0, 1)).x,
    "least_squares": lambda p: optimize.least_squares(system, [1, 0], args=(p,)).x[0],
    "nodes": lambda p: spatial.cKDTree(np.outer(np.arange(40), p)).tree.split,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("reason", REFUSED)
def test_refused(reason, forward):
    with pytest.raises(s2sad.DifferentiationError, match=rf"test_solvers.py:\d+: .*{reason}"):
        s2sad.jvp(REFUSED[reason], (P,), (P,)) if forward else s2sad.grad(REFUSED[reason])(P)


@pytest.mark.parametrize("name", ["bisect", "fsolve_scalar", "quad_singular", "ivp_buffer"])
def test_the_compiler_refuses_a_parameter_in_a_callback(name):
    with pytest.raises(s2sad.DifferentiationError):
        s2sad.vjp(RIGHT[name], P, strict=True)


def test_a_complex_integral_downwards_and_over_nothing():
    def function(p, low, high):
        return integrate.quad(lambda t: np.exp(1j * p * t), low, high, complex_func=True)[0]

    assert_right(function, 0.7, 2.0, 0.5, wrt=(0, 1, 2))
    assert s2sad.derivative(function, 2)(0.7, 1.0, 1.0) == pytest.approx(np.exp(0.7j))
