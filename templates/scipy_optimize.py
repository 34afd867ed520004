"""scipy.optimize: roots, by the implicit function theorem. Where f(x, p) = 0, dx = -(df/dx)^-1 (df/dp) dp."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize, sparse

from s2sad.general import callbacks
from s2sad.general.recorder import Recorder
from s2sad.general.recording import Tape
from s2sad.registry import constant, recorded
from s2sad.templates import Array

Residual = Callable[[Array], Array]
NOT_A_ROOT = "the solver did not stop at a root, so its result has no derivative"
SINGULAR = "the equations are singular at this root, so it has no derivative"
NOT_HOLOMORPHIC = "the function of a complex root must be holomorphic"
ADVICE = "Check that the solver converges, to a simple root at which the function is smooth."
LARGEST_RELATIVE_STEP, LARGEST_ABSOLUTE_STEP = 1e-3, 1e-7
"""A Newton step from a root is no longer than this, or than a few times the tolerance that the user chose."""

BRACKETING = ("brentq", "brenth", "bisect", "ridder", "toms748")
QUASI_NEWTON = ("broyden1", "broyden2", "anderson", "newton_krylov", "diagbroyden", "linearmixing", "excitingmixing")
WITHOUT_RULE = (
    *("minimize", "minimize_scalar", "least_squares", "leastsq", "curve_fit", "lsq_linear", "nnls", "linprog", "milp"),
    *("fmin", "fmin_bfgs", "fmin_cg", "fmin_cobyla", "fmin_l_bfgs_b", "fmin_ncg", "fmin_powell", "fmin_slsqp"),
    *("fmin_tnc", "fminbound", "brent", "golden", "bracket", "brute", "line_search", "basinhopping", "shgo"),
    *("differential_evolution", "dual_annealing", "direct", "quadratic_assignment"),
)


def inverse_jacobian(recorder: Recorder, residual: Residual, x: Array, separate: bool) -> Any:
    """None if it is singular. `separate` equations have one unknown each, so that one sweep gives all their slopes."""
    tape = Tape()
    state, value = callbacks.traced(recorder, tape, residual, x)
    if value.dtype.kind not in "fc":
        return None

    def slopes(seed: Array) -> Array:
        seed = np.reshape(seed, value.shape).astype(value.dtype)
        return np.conj(np.ravel(callbacks.swept(tape, value, seed).get(state)))

    def jacobian(unit: complex) -> Array:
        rows = slopes(np.full(value.size, unit)) if separate else list(map(slopes, unit * np.eye(value.size)))
        return np.multiply(rows, unit)

    matrix = jacobian(1.0)
    if np.iscomplexobj(x) and not np.allclose(matrix, jacobian(1j), 1e-6, 1e-9 * np.max(np.abs(matrix))):
        recorder.refuse(NOT_HOLOMORPHIC, "Solve for the real and imaginary parts with fsolve.")
    if not np.all(np.isfinite(matrix)):
        return None
    if separate:
        return sparse.diags_array(1 / matrix) if np.all(matrix) else None
    rows = np.max(np.abs(matrix), 1, keepdims=True)
    columns = np.max(np.abs(matrix) / np.where(rows, rows, 1), 0)
    if not (np.all(rows) and np.all(columns)) or np.linalg.matrix_rank(matrix / rows / columns) < np.size(x):
        return None
    return np.linalg.pinv(matrix) if value.size > np.size(x) else np.linalg.inv(matrix)


def implicit(recorder: Recorder, residual: Residual, x: Array, given: dict[str, Any], separate: bool = False) -> Array:
    """The root that a solver found, with its derivative."""
    x = x.copy() if isinstance(x, np.ndarray) else float(x) if isinstance(x, int) else x
    with callbacks.watching(recorder, given):
        inverse = inverse_jacobian(recorder, residual, x, separate)
        value = callbacks.as_array(recorder, residual(np.copy(x) if isinstance(x, np.ndarray) else x))
    if inverse is None:
        return callbacks.undefined(recorder, x, SINGULAR, ADVICE)
    options = given | (given.get("options") or {})
    tolerance = 10 * max(options.get(name) or 0.0 for name in ("xtol", "rtol", "tol", "f_tol", "ftol", "fatol"))
    size = np.abs(np.ravel(x)) if separate else np.max(np.abs(x))
    allowed = (LARGEST_RELATIVE_STEP + tolerance) * size + LARGEST_ABSOLUTE_STEP + tolerance
    step = inverse @ value.ravel()
    # With more equations than unknowns, the step also vanishes at a least-squares fit that is no root.
    misfit = np.abs(inverse) @ np.abs(value.ravel()) if value.size > np.size(x) else np.abs(step)
    if not np.all(misfit <= allowed):
        return callbacks.undefined(recorder, x, NOT_A_ROOT, ADVICE)
    return callbacks.carry(recorder, x, [(-inverse, value)])


def residual_of(recorder: Recorder, function: Any, args: Any, with_slopes: bool = False) -> Residual:
    extra = args if isinstance(args, tuple) else (args,)

    def residual(x: Array) -> Array:
        value = recorder.call(function, x, *extra)
        return value[0] if with_slopes else value

    return residual


def gives_slopes(option: Any) -> bool:
    """SciPy takes `jac=True` to mean that the function returns its derivatives as well."""
    return not callable(option) and bool(option)


def scalar_root(solver: Any, recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    result = callbacks.solve(recorder, solver, *args, **kwargs)
    given = callbacks.arguments_of(solver, args, kwargs)
    extra = tuple(given["args"]) if solver is optimize.newton else given["args"]
    residual = residual_of(recorder, given["func"] if "func" in given else given["f"], extra)
    x = implicit(recorder, residual, result[0] if given["full_output"] else result, given, separate=True)
    if not given["full_output"]:
        return x
    if hasattr(result, "_replace"):
        return result._replace(root=x)
    result[1].root = x
    return x, result[1]


@recorded(optimize.root_scalar)
def root_scalar(recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    result = callbacks.solve(recorder, optimize.root_scalar, *args, **kwargs)
    given = callbacks.arguments_of(optimize.root_scalar, args, kwargs)
    with_slopes = gives_slopes(given["fprime"]) or gives_slopes(given["fprime2"])
    residual = residual_of(recorder, given["f"], given["args"], with_slopes)
    result.root = implicit(recorder, residual, result.root, given, separate=True)
    return result


def spoil_workings(recorder: Recorder, report: dict[str, Any], names: tuple[str, ...]) -> None:
    workings = [report[name] for name in names if isinstance(report.get(name), np.ndarray)]
    reason = "the solver's approximate Jacobian depends on its iterations, and has no derivative"
    callbacks.spoil(recorder, workings, reason, callbacks.STORED_ADVICE)


@recorded(optimize.fsolve)
def fsolve(recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    result = callbacks.solve(recorder, optimize.fsolve, *args, **kwargs)
    given = callbacks.arguments_of(optimize.fsolve, args, kwargs)
    residual = residual_of(recorder, given["func"], given["args"])
    if not given["full_output"]:
        return implicit(recorder, residual, result, given)
    result[1]["fvec"] = np.array(result[1]["fvec"])
    spoil_workings(recorder, result[1], ("fjac", "r", "qtf"))
    return implicit(recorder, residual, result[0], given), *result[1:]


@recorded(optimize.root)
def root(recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    result = callbacks.solve(recorder, optimize.root, *args, **kwargs)
    given = callbacks.arguments_of(optimize.root, args, kwargs)
    residual = residual_of(recorder, given["fun"], given["args"], gives_slopes(given["jac"]))
    spoil_workings(recorder, result, ("fjac", "r", "qtf", "cov_x"))
    result["x"] = implicit(recorder, residual, result["x"], given)
    # The residual stays zero as the parameters move, but only at a root.
    if not result["success"] or np.size(result["fun"]) > np.size(result["x"]):
        result["fun"] = callbacks.undefined(recorder, result["fun"], NOT_A_ROOT, ADVICE)
    return result


@recorded(optimize.fixed_point)
def fixed_point(recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    result = callbacks.solve(recorder, optimize.fixed_point, *args, **kwargs)
    given = callbacks.arguments_of(optimize.fixed_point, args, kwargs)
    image = residual_of(recorder, given["func"], tuple(given["args"]))
    return implicit(recorder, lambda x: recorder.call(operator.sub, image(x), x), result, given)


def quasi_newton(solver: Any, recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    result = callbacks.solve(recorder, solver, *args, **kwargs)
    given = callbacks.arguments_of(solver, args, kwargs)
    return implicit(recorder, residual_of(recorder, given["F"], ()), result, given)


for name in (*BRACKETING, "newton", *QUASI_NEWTON):
    solver = getattr(optimize, name)
    recorded(solver)(functools.partial(quasi_newton if name in QUASI_NEWTON else scalar_root, solver))
for name in WITHOUT_RULE:
    advice = "Solve the conditions for the optimum with scipy.optimize.root, which has one."
    recorded(getattr(optimize, name))(callbacks.Refusal(f"scipy.optimize.{name}", advice))
constant(optimize.linear_sum_assignment)
