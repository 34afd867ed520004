"""Standalone modules of the conformance cases on device arrays, against the same derivatives on the host."""

import contextlib
import inspect
import random
import sys

import numpy as np
import on_device
import pytest
from case import Case, leaves, random_like
from check_conformance import CASES, OF_NUMPY, REFUSED
from check_templates import for_each_file, samples_in, total_of, without_signs
from checking import real
from fuzz import shaped, statements
from fuzz.program import load
from fuzz.properties import Trial, Unsuitable
from helpers import EVERYTHING, ON_A_GPU, assert_same, sent, traffic
from run import is_real_scalar

import s2sad
from s2sad.cli.emit import Recipe, module_text
from s2sad.cli.grammar import TYPES
from s2sad.cli.target import Target
from s2sad.trees import leaves_of

NAMES = {np.dtype(cls): name for name, cls in reversed(TYPES.items())}


def kind_text(value):
    if isinstance(value, np.ndarray | np.generic):
        return NAMES.get(value.dtype, "any") + f"[{','.join(':' * value.ndim)}]" * bool(value.ndim)
    return type(value).__name__ if type(value) in (int, float, complex) else repr(value)


def is_plain(value):
    if isinstance(value, np.ndarray):
        return value.ndim and value.dtype in NAMES
    return value is None or type(value) in (int, float, complex, str, bool)


def cases(*files):
    return [
        pytest.param(name, case, id=f"{file}.{name}")
        for file in files
        for name, case in CASES[file].items()
        if all(map(is_plain, case.args)) and inspect.isfunction(case.function) and not case.may_refuse
    ]


def emitted_derivative(name, case, platform, *, declared=True):
    """A function of the case's arguments and tangents, and what s2sad gives for them on the host."""
    function, names = case.function, list(inspect.signature(case.function).parameters)
    is_gradient = is_real_scalar(function(*on_device.fetched(sent(case.args))))
    kinds, wrt = ", ".join(map(kind_text, case.args)) * declared, ",".join(names[i] for i in case.wrt)
    target = Target(sys.modules[function.__module__], function, name, name)
    try:
        text = module_text(target, Recipe("reverse" if is_gradient else "forward", wrt, kinds, platform=platform))
    except s2sad.DifferentiationError:
        pytest.skip("it takes the general path")
    assert "import s2sad" not in text and "from s2sad" not in text
    exec(text, module := {})
    if is_gradient:
        want = s2sad.value_and_grad(function, case.wrt if case.wrt[1:] else case.wrt[0])(*case.args)
        return module[f"value_and_grad_{name}"], case.args, want
    tangents = [random_like(arg, seed=2) if i in case.wrt else None for i, arg in enumerate(case.args)]
    given = (*case.args, *(tangents[i] for i in case.wrt))
    return module[f"jvp_{name}"], given, s2sad.jvp(function, case.args, tuple(tangents))


def require_right(derivative, args, want):
    single = any(getattr(arg, "dtype", 0) in (np.float32, np.complex64) for arg in args)
    assert_same(on_device._run(derivative, args)[0], want, 1e-4 if single else 1e-8)


@pytest.mark.parametrize(("name", "case"), cases(*OF_NUMPY if EVERYTHING else ("mutation",)))
def test_for_cuda(name, case):
    if any(name in names for names in REFUSED.values()):
        pytest.skip("CuPy lacks it")
    require_right(*emitted_derivative(name, case, "cuda"))


def is_taken(derivative, args, want):
    """A module for NumPy must be right, or say what to do."""
    try:
        require_right(derivative, args, want)
    except TypeError as error:
        assert "emit it with --target cuda" in str(error) or "is a NumPy array, but" in str(error)
        return False
    return True


@pytest.mark.parametrize(("name", "case"), cases(*OF_NUMPY if EVERYTHING else ("core", "mutation", "arrays")))
def test_for_numpy(name, case):
    is_taken(*emitted_derivative(name, case, "numpy"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(600 if EVERYTHING else 20))
def test_a_random_program(seed, tmp_path):
    choices = random.Random(seed)
    source, args, wrt = choices.choice([statements, shaped]).program(choices, choices.choice([float, complex]))
    f, args = load(source, tmp_path), on_device.fetched(sent(args))
    try:
        Trial(f, args, wrt).both_modes("on the host")
    except (Unsuitable, s2sad.DifferentiationError) as why:
        pytest.skip(str(why))
    print(source)
    if all(map(is_plain, args)):
        platform = "cuda" if seed % 5 == 1 else "numpy"
        is_taken(*emitted_derivative("f", Case(f, args, wrt, None, False), platform, declared=seed % 2 == 0))


def squares_of(sample):
    """The total squares them again. One square would be constant for z-scores, and leave only rounding to compare."""
    call = without_signs(sample)
    return lambda *args: [part * part for part in leaves_of(call(*args))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif(ON_A_GPU or not EVERYTHING, reason="it takes minutes, more than a check on a GPU has to spare")
@for_each_file
def test_each_sample_for_numpy(file, tmp_path):
    for sample in samples_in(file):
        if all(map(is_plain, sample.args)) and any(map(np.ndim, sample.args)) and not isinstance(sample.function, str):
            wrt = tuple(i for i, arg in enumerate(sample.args) if leaves(arg))
            names = ", ".join(f"a{i}" for i in range(len(sample.args)))
            f = load(f"def f({names}):\n    return total({names})", tmp_path)
            f.__globals__["total"] = total_of(squares_of(sample))
            for turn in (1, 1 + 0.3j)[: 1 + sample.complex_too]:
                args = tuple(arg * turn if i in wrt else arg for i, arg in enumerate(sample.args))
                with contextlib.suppress(pytest.skip.Exception):
                    is_taken(*emitted_derivative("f", Case(f, args, wrt, None, False), "numpy"))


def shared_total(x, count):
    total = np.sum(x)
    first = total
    for _ in range(count):
        total += np.sum(np.sin(x * total))
    return first * total


def element_of_a_temporary(x, count):
    y = 2 * x
    return np.sum(y[0] * np.cos(x[count] * y) * x[1])


def joined_and_gathered(x, count):
    y = np.concatenate([x, np.cumsum(x)])[np.arange(count) // 2]
    return np.einsum("i,i->", y, np.diff(x, 1)[:count] ** 2) + np.linalg.norm(np.stack([x, x * x]))


def masked(x, count):
    y = x * x
    y[x > 1] = count
    return np.sum(y[x > 0.6] * x[0])


def recurrence(x, count):
    y = x.copy()
    for i in range(1, len(x)):
        y[i], y[i - 1] = y[i - 1] * np.sin(y[i]), y[i]
    y[1:] = y[:-1]
    y[:count] -= y[0]
    return np.sum(y * x) + y[0]


def repeated_writes(x, count):
    z, places = x * (1 + 2j), np.arange(len(x)) % count
    z[places] = np.exp(1j * x)
    np.subtract.at(z, [0, 0, 1], z[:3])
    return np.sum(np.abs(z[places] * z - x) ** 2)


def stepped(x, count):
    state, history = x[:2], []
    for _ in range(count):
        state = state + 0.1 * np.array([state[1], 1.0]) * np.cos(state[0])
        history.append(state[0] * x[2])
    return np.sum(np.array(history) ** 2)


def row_of_the_largest(x, count):
    table, largest = np.outer(x, x), np.argmax(x)
    row = table[largest]
    row *= x
    return np.sum(table[: largest + 1] ** 2)


def filtered(x, count):
    spectrum = np.fft.rfft(x) * np.exp(1j * x[:4])
    return np.sum(np.sort(np.fft.irfft(spectrum, 6)) * np.cumprod(x)) + np.sum(np.fft.irfft(spectrum, 5) ** 3)


def factorised(x, count):
    a = np.outer(x, x) + np.diag(x)
    total = np.linalg.det(a) + np.sum(np.linalg.cholesky(a)) + np.linalg.slogdet(a)[1] + np.linalg.eigvalsh(a)[-1]
    return total + np.sum(np.linalg.solve(a, np.stack([a * a, a + 1])))


def written_through_a_reshape(x, count):
    cells = np.zeros(len(x))
    cells.reshape(count, 2)[1] = x[:2]
    return np.sum(np.sin(cells * x))


def listed_in_a_loop(x, count):
    total = 0.0
    for _ in range(count):
        total = total + np.sum(np.array([np.sin(each) for each in x]) * x)
    return total


EVERYDAY = [shared_total, element_of_a_temporary, joined_and_gathered, masked, recurrence, repeated_writes, stepped]
EVERYDAY += [row_of_the_largest, filtered, factorised, written_through_a_reshape]


@pytest.mark.parametrize("f", EVERYDAY)
def test_everyday_code_needs_no_target(f):
    assert is_taken(*emitted_derivative(f.__name__, Case(f, (real(6), 3), (0,), None, False), "numpy"))


@pytest.mark.parametrize("platform", ["numpy", "cuda"])
@pytest.mark.parametrize("f", [shared_total, recurrence, listed_in_a_loop])
def test_nor_any_kinds(f, platform):
    case = Case(f, (real(6), 3), (0,), None, False)
    assert is_taken(*emitted_derivative(f.__name__, case, platform, declared=False))


def with_quick_forms(points):
    gaps = points[:60, None, :] - points[None, :60, :]
    shares = points / np.sum(points**4, axis=1, keepdims=True)
    neighbours = np.roll(points, 1, 0)[np.arange(len(points)) // 3]
    return np.sum(np.exp(-np.sum(gaps * gaps, axis=-1))) + np.sum(shares * neighbours) + np.sum(np.sum(shares, 0) ** 2)


def test_everyday_forms_for_large_arrays():
    case = Case(with_quick_forms, (real(4000, 3),), (0,), None, False)
    derivative, args, want = emitted_derivative("with_quick_forms", case, "numpy")
    require_right(derivative, args, want)
    require_right(derivative.__globals__["grad_with_quick_forms"], args, want[1])


def written_if_in_c_order(m):
    y = np.exp(m)
    y.reshape(-1)[1] = m[0, 0]
    return np.sum(y * y)


def test_a_write_that_depends_on_the_layout_asks_for_the_target():
    case = Case(written_if_in_c_order, (real(3, 2).T,), (0,), None, False)
    assert not is_taken(*emitted_derivative("written_if_in_c_order", case, "numpy"))


def scaled_norm(x, scale):
    return np.sum(np.sin(scale * x)) * scale


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("scale", [0.5, np.float64(0.5)])
def test_the_gradient_of_a_number_is_on_the_host(scale, declared):
    case = Case(scaled_norm, (real(3), scale), (0, 1), None, False)
    derivative, args, want = emitted_derivative("scaled_norm", case, "numpy", declared=declared)
    found = derivative(*sent(args))[1][1]
    assert isinstance(found, float) and found == pytest.approx(want[1][1])


def log_of_determinant(a):
    return np.linalg.slogdet(a)[1]


def test_a_module_for_numpy_refuses_what_the_host_does():
    case = Case(log_of_determinant, (np.eye(2),), (0,), None, False)
    derivative, *_ = emitted_derivative("log_of_determinant", case, "numpy")
    with pytest.raises(TypeError, match="singular"):
        derivative(sent(np.ones((2, 2))))


def logistic(w, m):
    return np.mean(np.log1p(np.exp(-m @ w))) + np.sum(np.sqrt(w) * np.linalg.norm(w, 3))


@pytest.mark.parametrize("entry", ["value_and_grad_logistic", "grad_logistic"])
def test_a_module_for_numpy_does_not_wait_to_find_a_nan(entry):
    args = (real(3), real(2, 3))
    derivative, _, want = emitted_derivative("logistic", Case(logistic, args, (0,), None, False), "numpy")
    given = sent(args)
    with traffic():
        found = derivative.__globals__[entry](*given)
    assert_same(found, want if entry.startswith("value") else want[1])


def test_a_module_for_cuda_carries_only_what_it_calls():
    derivative, *_ = emitted_derivative("logistic", Case(logistic, (real(3), real(2, 3)), (0,), None, False), "cuda")
    carried = derivative.__globals__["REPLACEMENTS"]
    assert "numpy.mean" in carried and "numpy.pad" not in carried


def product(x, y):
    return np.sum(x * y)


def test_a_module_for_numpy_names_an_array_that_is_elsewhere():
    derivative, (x, y), _ = emitted_derivative("product", Case(product, (real(3), real(3)), (0,), None, False), "numpy")
    with pytest.raises(TypeError, match="y is a NumPy array, but x is on a GPU"):
        derivative(sent(x), y)
