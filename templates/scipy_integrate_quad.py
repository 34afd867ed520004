"""scipy.integrate.quad, by Leibniz's rule. dblquad, tplquad and nquad are made of it."""

import functools
from typing import Any

import numpy as np
from scipy import LowLevelCallable, integrate

from s2sad.general import callbacks
from s2sad.general.recorder import Recorder
from s2sad.registry import recorded
from s2sad.templates import Array
from s2sad.templates import scipy_integrate_jumps as jumps

DIVERGES = "the integral of the integrand's derivative does not converge"
SINGULAR_LIMIT = "the integrand is not finite at a limit that is differentiated"
ADVICE = "Change the variable of integration so that the singularity stays in one place."
RELATIVE_TOLERANCE, WORST_ERROR = 1e-10, 1e-6
WEIGHTS: dict[str, Any] = {
    "cos": lambda t, w: np.cos(w * t),
    "sin": lambda t, w: np.sin(w * t),
    "cauchy": lambda t, c: 1 / (t - c),
}
LOSES_ORDER_OF_COMPLEX_LIMITS = integrate.quad(lambda t: 1.0, 1, 0, complex_func=True)[0].real > 0
"""Whether SciPy integrates a complex function upwards, whichever limit comes first."""


class Integral:
    def __init__(self, recorder: Recorder, given: dict[str, Any]) -> None:
        self.recorder, self.given = recorder, given
        self.callback = given["func"], given["args"] if isinstance(given["args"], tuple) else (given["args"],)
        self.linearisation = callbacks.Linearisation(recorder)
        self.slopes: dict[float, callbacks.Slopes] = {}

    def slopes_at(self, t: float) -> callbacks.Slopes:
        """The integrals of all the partial derivatives share most of their nodes."""
        if t not in self.slopes:
            function, args = self.callback
            self.slopes[t] = self.linearisation.at(
                lambda _: self.recorder.call(function, t, *args), complex_result=self.given["complex_func"]
            )
        return self.slopes[t]

    def values_at(self, callback: Any, point: Array) -> Array:
        value = callback[0](float(point[0]), *callback[1])
        return callbacks.as_reals(complex(value) if self.given["complex_func"] else value)

    def integrated(self, integrand: Any) -> float:
        """NaN if it does not converge. A derivative has a scale of its own, so the tolerance is made relative."""
        given = self.given
        options = {name: given[name] for name in ("a", "b", "points", "weight", "wvar", "maxp1", "limlst")}
        options |= {"limit": max(given["limit"], 200), "full_output": True}
        sizes = [0.0]

        def watched(t: float) -> float:
            sizes.append(value := integrand(t))
            return float(value)

        integrate.quad(watched, **options, epsabs=np.inf if given["weight"] is None else given["epsabs"] or 1e-8)
        scale = np.mean(np.abs(sizes)) * min(abs(given["b"] - given["a"]), 1.0) or 1e-300
        tolerances = {"epsabs": 1e-13 * scale, "epsrel": min(given["epsrel"], RELATIVE_TOLERANCE)}
        value, error, _, *trouble = integrate.quad(integrand, **options, **tolerances)
        diverges = trouble and "divergent" in str(trouble[0]) and abs(value) > WORST_ERROR * scale
        allowed = max(WORST_ERROR, given["epsrel"]) * max(abs(value), 1e-3 * scale)
        return float(value) if error <= allowed and not diverges else np.nan

    def partial(self, key: int, row: int, column: int, t: float) -> float:
        slopes = self.slopes_at(t).by_parameter
        return float(slopes[key][row, column]) if key in slopes else 0.0

    def jacobians(self) -> dict[int, Array]:
        rows, parameters = 1 + bool(self.given["complex_func"]), self.linearisation.parameters
        options = {name: self.given[name] for name in ("a", "b", "epsabs", "epsrel", "limit", "points", "weight")}
        options |= {name: self.given[name] for name in ("wvar", "maxp1", "limlst")}
        for row in range(rows):  # SciPy's own nodes show which parameters matter
            integrate.quad(lambda t, row: self.slopes_at(t).value[row], args=(row,), **options, full_output=True)
        done: dict[tuple[int, int, int], float] = {}
        while pending := self._nonzero() - done.keys():
            done |= {entry: self.integrated(functools.partial(self.partial, *entry)) for entry in sorted(pending)}
        found = {key: np.zeros((rows, callbacks.as_reals(each).size)) for key, each in parameters.items()}
        for (key, row, column), value in done.items():
            found[key][row, column] = value
        return {key: each[:1] + 1j * each[1:] if rows > 1 else each for key, each in found.items()}

    def _nonzero(self) -> set[tuple[int, int, int]]:
        masks: dict[int, Array] = {}
        for slopes in self.slopes.values():
            masks |= {key: masks.get(key, False) | (each != 0) for key, each in slopes.by_parameter.items()}
        return {(key, row, column) for key, mask in masks.items() for row, column in np.argwhere(mask).tolist()}

    def at_limit(self, limit: Any) -> Array:
        t, weight = float(limit), self.given["weight"]
        if np.isinf(t):
            return np.zeros((1, 1))
        if weight not in (None, *WEIGHTS):
            self.recorder.refuse(f"quad with weight={weight!r} has no rule for its limits", ADVICE)
        with np.errstate(all="ignore"):
            try:
                parts = callbacks.plainly(self.recorder, self.values_at, self.callback, [t])
            except (ArithmeticError, ValueError):
                parts = np.array([np.nan])
            value = parts.view(complex) if parts.size > 1 else parts
            return value.reshape(1, 1) * (WEIGHTS[weight](t, self.given["wvar"]) if weight else 1.0)

    def with_derivative(self, value: Any) -> Any:
        recorder, given = self.recorder, self.given
        limits = [(sign, given[name]) for sign, name in ((-1, "a"), (1, "b")) if recorder.recording.holds(given[name])]
        ends = [(sign * self.at_limit(limit), limit) for sign, limit in limits]
        if not all(np.isfinite(slope) for slope, _ in ends):
            return callbacks.undefined(recorder, value, SINGULAR_LIMIT, ADVICE)
        jacobians = self.jacobians()
        samples = {t: ((), slopes.value) for t, slopes in self.slopes.items()}
        if (time := jumps.moving_jump(recorder, self.values_at, self.callback, samples)) is not None:
            return callbacks.undefined(recorder, value, jumps.MOVING_JUMP.format(time), jumps.ADVICE)
        if not all(np.all(np.isfinite(each)) for each in jacobians.values()):
            return callbacks.undefined(recorder, value, DIVERGES, ADVICE)
        terms = ends + self.linearisation.terms(jacobians)
        if LOSES_ORDER_OF_COMPLEX_LIMITS and given["complex_func"] and given["b"] < given["a"]:
            terms = [(-jacobian, source) for jacobian, source in terms]
        # An empty interval gives a real zero, whose derivative is complex all the same.
        return callbacks.carry(recorder, complex(value) if given["complex_func"] else value, terms)


@recorded(integrate.quad)
def quad(recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    given = callbacks.arguments_of(integrate.quad, args, kwargs)
    if isinstance(given["func"], LowLevelCallable):
        recorder.refuse("quad is given a compiled integrand", "Give it a Python function.")
    if recorder.recording.reaches(given["wvar"]):
        recorder.refuse("quad has no rule for a differentiated `wvar`", "Put the weight in the integrand.")
    value, *report = callbacks.solve(recorder, integrate.quad, *args, **kwargs)
    with callbacks.watching(recorder, given):
        value = Integral(recorder, given).with_derivative(value)
    if given["full_output"]:
        parts = [each for each in callbacks.numbers_in(report[1:]) if isinstance(each, np.ndarray)]
        callbacks.spoil(recorder, parts, "quad's subintervals have no derivative", callbacks.STORED_ADVICE)
    return value, *report


for name in ("quad_vec", "cubature", "tanhsinh", "nsum", "qmc_quad"):
    if hasattr(integrate, name):
        recorded(getattr(integrate, name))(callbacks.Refusal(f"scipy.integrate.{name}", "Use quad, which has one."))
