"""odeint and solve_ivp, by the sensitivity equations.

For y' = f(t, y, p), S = dy/dp obeys S' = (df/dy) S + df/dp. It is integrated beside y, under error control of its own.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate, sparse

from s2sad.general import callbacks
from s2sad.general.recorder import Recorder
from s2sad.registry import recorded
from s2sad.templates import Array
from s2sad.templates import scipy_integrate_jumps as jumps

FAILED = "the sensitivity equations of this differential equation could not be integrated"
INACCURATE = "the solver's result is too far from the solution of the differential equation to share its derivative"
ADVICE = "Check that the solver succeeds and that the right-hand side is smooth, and tighten rtol and atol."
LOOSEST_TOLERANCE, TIGHTEST_TOLERANCE = 1e-9, 1e-13
ODEINT_TOLERANCE = 1.49012e-8
MOST_STEPS = 100_000
LARGEST_WORKSPACE = 2**28


class NewParameter(Exception):
    """The right-hand side has turned out to depend on one more value, which needs columns of its own."""


@dataclass
class Problem:
    recorder: Recorder
    callback: tuple[Any, tuple[Any, ...]]
    arrange: Callable[[float, Array], tuple[Any, Any]]
    """Puts the time and the state as the callback takes them."""
    y0: Array
    start: Array
    times: Array
    rtol: Array
    atol: Array
    longest_step: float


class Sensitivities:
    """Works in real numbers: a complex state is twice as long."""

    def __init__(self, problem: Problem, solution: Array) -> None:
        self.problem, self.recorder, self.dtype = problem, problem.recorder, solution.dtype
        self.solution = callbacks.as_reals(solution).reshape(len(solution), -1)
        self.size = self.solution.shape[1]
        self.y0 = callbacks.as_reals(problem.y0.astype(self.dtype))
        self.linearisation = callbacks.Linearisation(self.recorder)
        self.samples: dict[float, Any] = {}
        self.columns: dict[int, slice] = {}

    def values_at(self, callback: Any, point: Array) -> Array:
        arguments = self.problem.arrange(float(point[0]), point[1:].copy().view(self.dtype))
        rates = np.asarray(callback[0](*arguments, *callback[1]), self.dtype)
        return callbacks.as_reals(np.broadcast_to(rates.ravel(), self.problem.y0.size))

    def rates_at(self, t: float, y: Array) -> Array:
        return callbacks.plainly(self.recorder, self.values_at, self.problem.callback, np.append(t, y))

    def slopes_at(self, t: float, y: Array) -> callbacks.Slopes:
        function, args = self.problem.callback

        def evaluate(state: Array) -> Array:
            rates = self.recorder.call(function, *self.problem.arrange(t, self.recorder.call(np.copy, state)), *args)
            return np.broadcast_to(self.recorder.call(np.ravel, callbacks.as_array(self.recorder, rates)), state.shape)

        slopes = self.linearisation.at(evaluate, y.copy().view(self.dtype), complex_result=self.dtype.kind == "c")
        self.samples[t] = y.copy(), slopes.value
        if slopes.by_parameter.keys() - self.columns.keys():
            raise NewParameter
        return slopes

    def rates(self, t: float, flat: Array) -> Array:
        rows = flat.reshape(-1, self.size)
        slopes = self.slopes_at(t, rows[0])
        # A state that nothing has disturbed yet may have an infinite slope, as sqrt has at 0.
        rates = rows @ np.where(rows[1:].any(0), slopes.by_state, 0).T
        rates[0] = slopes.value
        for key, jacobian in slopes.by_parameter.items():
            rates[self.columns[key]] += jacobian.T
        return rates.ravel()

    def bands(self, t: float, flat: Array) -> Array:
        """df/dy for each block. The coupling between the blocks only affects how fast a stiff step converges."""
        n = self.size
        i, j = np.indices((n, n))
        packed = np.zeros((2 * n - 1, n))
        packed[i - j + n - 1, j] = np.nan_to_num(self.slopes_at(t, flat[:n]).by_state, posinf=0, neginf=0)
        return np.tile(packed, len(flat) // n)

    def integrated(self, initial: Array) -> Array | None:
        """The state, the sensitivities that begin at `initial`, and those to the parameters, as rows at each time."""
        problem, n = self.problem, self.size
        rtol = np.clip(np.min(problem.rtol), TIGHTEST_TOLERANCE, LOOSEST_TOLERANCE)
        largest = np.max(np.abs(self.solution), 0)
        atol = np.minimum(np.max(problem.atol) or np.inf, rtol * np.where(largest, largest, np.max(largest) or 1.0))
        atol = np.maximum(atol, TIGHTEST_TOLERANCE * largest / 100)
        atols = [atol, *[np.minimum(atol, rtol)] * len(initial)]
        for key, parameter in self.linearisation.parameters.items():
            sizes = np.fmax(np.abs(np.nan_to_num(callbacks.as_reals(parameter), posinf=0, neginf=0)), 1.0)
            self.columns[key] = slice(len(atols), len(atols) + sizes.size)
            atols += list(atol / sizes[:, None])
        if 3 * n * n * len(atols) > LARGEST_WORKSPACE:
            reason = f"the sensitivities of {n} equations to {len(atols) - 1} numbers would take too much memory"
            self.recorder.refuse(reason, "Write the time steps as a loop, which is reversed at a constant cost.")
        rows = np.zeros((len(atols), n))
        rows[0], rows[1 : 1 + len(initial)] = self.y0, initial
        # odeint stops short of a critical time only when it runs forwards.
        sign = -1.0 if problem.times[-1] < problem.start else 1.0
        times = sign * np.append(problem.start, problem.times)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", integrate.ODEintWarning)
            found, report = integrate.odeint(
                lambda flat, s: sign * self.rates(sign * s, flat),
                rows.ravel(),
                times,
                Dfun=lambda flat, s: sign * self.bands(sign * s, flat),
                **{"ml": n - 1, "mu": n - 1, "rtol": rtol, "atol": np.ravel(atols), "tcrit": times[-1:]},
                **{"hmax": problem.longest_step, "mxstep": MOST_STEPS, "full_output": True},
            )
        succeeded = times[0] == times[-1] or "successful" in report["message"]
        return found[1:].reshape(len(problem.times), -1, n) if succeeded and np.all(np.isfinite(found)) else None

    def matrix(self, rows: Array) -> Array:
        """From (time, column, real state) to a Jacobian of the flattened solution."""
        values = np.ascontiguousarray(rows).view(self.dtype)
        return values.transpose(0, 2, 1).reshape(len(values) * values.shape[2], -1)

    def terms(self) -> list[callbacks.Term] | tuple[str, str]:
        """The solution's Jacobians, or why it has none and what to do."""
        problem, recorder, holds = self.problem, self.recorder, self.recorder.recording.holds
        sources, initial = [], np.zeros((0, self.size))
        if holds(problem.y0):
            parts = 2 if np.iscomplexobj(problem.y0) else 1
            sources.append(problem.y0.ravel().view(problem.y0.real.dtype))
            initial = np.eye(self.size)[:: self.size // problem.y0.size // parts]
        if holds(problem.start):
            sources.append(problem.start)
            initial = np.vstack([initial, -self.rates_at(float(problem.start), self.y0)])
        while True:
            try:
                found = self.integrated(initial)
                break
            except NewParameter:
                continue
        if (time := jumps.moving_jump(recorder, self.values_at, problem.callback, self.samples)) is not None:
            return jumps.MOVING_JUMP.format(time), jumps.ADVICE
        if found is None:
            return FAILED, ADVICE
        allowed = max(1e-3, 100 * np.max(problem.rtol)) * np.max(np.abs(self.solution)) + 100 * np.max(problem.atol)
        if not np.all(np.abs(found[:, 0] - self.solution) <= allowed):
            return INACCURATE, ADVICE
        terms = self.linearisation.terms({key: self.matrix(found[:, rows]) for key, rows in self.columns.items()})
        first = 1
        for source in sources:
            terms.append((self.matrix(found[:, first : first + source.size]), source))
            first += source.size
        if holds(problem.times):
            rates = np.array([self.rates_at(t, y) for t, y in zip(problem.times, found[:, 0], strict=True)])
            columns = [sparse.coo_array(rate[:, None]) for rate in rates.view(self.dtype)]
            terms.append((sparse.block_diag(columns), problem.times))
        return terms


def attach(problem: Problem, solution: Array, succeeded: bool) -> None:
    """Give a solution, with one row for each time, its derivative."""
    recorder = problem.recorder
    with callbacks.watching(recorder, problem.callback):
        terms = Sensitivities(problem, solution).terms() if succeeded else (FAILED, ADVICE)
    if isinstance(terms, tuple):
        callbacks.spoil(recorder, [solution], *terms)
    else:
        callbacks.carry(recorder, solution, terms)


@recorded(integrate.odeint)
def odeint(recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    given = callbacks.arguments_of(integrate.odeint, args, kwargs)
    y0, times = (callbacks.as_array(recorder, given[name]).ravel() for name in ("y0", "t"))
    result = callbacks.solve(recorder, integrate.odeint, *args, **kwargs)
    solution = result[0] if given["full_output"] else result
    rtol, atol = (ODEINT_TOLERANCE if given[name] is None else given[name] for name in ("rtol", "atol"))
    arrange = (lambda t, y: (t, y)) if given["tfirst"] else (lambda t, y: (y, t))
    callback = given["func"], given["args"]
    if solution.size:
        problem = Problem(recorder, callback, arrange, y0, times[0, ...], times, rtol, atol, given["hmax"])
        attach(problem, solution, bool(np.all(np.isfinite(solution))))
    return result


@recorded(integrate.solve_ivp)
def solve_ivp(recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    given = callbacks.arguments_of(integrate.solve_ivp, args, kwargs)
    if given["dense_output"]:
        recorder.refuse("solve_ivp has no derivative rule for dense_output", "Give the times in t_eval.")
    if given["events"] is not None:
        recorder.refuse("solve_ivp has no derivative rule for events", "Find the time of the event with brentq.")
    y0, span = (callbacks.as_array(recorder, given[name]) for name in ("y0", "t_span"))
    result = callbacks.solve(recorder, integrate.solve_ivp, *args, **kwargs)
    if not np.size(result.y):
        return result
    count, result.t, result.y = len(result.t), np.array(result.t), np.array(result.y)
    if given["t_eval"] is not None:
        wanted = callbacks.as_array(recorder, given["t_eval"])
        callbacks.carry(recorder, result.t, [(sparse.eye_array(count, wanted.size), wanted)])
    else:
        ends = sparse.coo_array(([1.0, float(result.success)], ([0, count - 1], [0, 1])), (count, 2))
        callbacks.carry(recorder, result.t, [(ends, span)])
    arrange = (lambda t, y: (t, y[:, None])) if given["vectorized"] else (lambda t, y: (t, y))
    callback = given["fun"], () if given["args"] is None else tuple(recorder.call(list, given["args"]))
    rtol, atol, longest = given.get("rtol", 1e-3), given.get("atol", 1e-6), given.get("max_step", np.inf)
    longest = float(longest) if np.isfinite(longest) else 0.0
    attach(
        Problem(recorder, callback, arrange, y0, span[0, ...], result.t, rtol, atol, longest),
        result.y.T,
        result.success,
    )
    return result


for name in ("solve_bvp", "ode", "complex_ode", "RK23", "RK45", "DOP853", "Radau", "BDF", "LSODA"):
    recorded(getattr(integrate, name))(callbacks.Refusal(f"scipy.integrate.{name}", "Use solve_ivp or odeint."))
