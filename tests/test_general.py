"""The general path gives what the compiler gives, and keeps the contract at its own boundary."""

import threading
from pathlib import Path

import numpy as np
import pytest
import run
import stepwise
from checking import is_too_new

import s2sad

X = np.array([0.7, 1.3, 0.4])
SHARED = np.array([0.7, 1.3, 0.4])
FILES = ("core", "mutation", "reports", "arrays", "elementwise", "language", "refusals")
CASES = {
    f"{file}.{name}": case
    for file in FILES
    for name, case in run.load(Path(run.__file__).with_name("cases") / f"{file}.py").items()
}


@pytest.fixture(autouse=True)
def general_path():
    with stepwise.forced():
        yield


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", CASES)
def test_conformance_case(name):
    if is_too_new(CASES[name].function, CASES[name].args):
        pytest.skip("needs a newer NumPy or SciPy")
    for mode in (run.reverse, run.forward):
        try:
            mode(s2sad, CASES[name], {})
        except s2sad.DifferentiationError as error:
            assert CASES[name].may_refuse and name.partition(".")[0] + ".py:" in str(error)


def test_side_effects_happen_once_and_in_order(capsys):
    def noisy(x):
        for i in range(2):
            print(i, end="")
            x = np.reshape(x * x, -1)
        return x.sum()

    assert np.allclose(s2sad.grad(noisy)(X), 4 * X**3)
    assert capsys.readouterr().out == "01"


def test_a_refusal_cannot_be_swallowed():
    def stubborn(x):
        try:
            return np.frombuffer(x.tobytes()).sum()
        except Exception:
            return x.sum()

    with pytest.raises(s2sad.DifferentiationError, match="tobytes"):
        s2sad.grad(stubborn)(X)


def test_an_error_of_a_primitive_is_the_plain_one():
    def mismatched(x):
        return (x + x[:2]).sum()

    with pytest.raises(ValueError, match="could not be broadcast") as caught:
        s2sad.grad(mismatched)(X)
    assert "mismatched" in [entry.name for entry in caught.traceback]


def test_arguments_are_restored_after_an_exception():
    def spoil(x, work):
        work[:] = x * 2
        raise KeyError("stop")

    work = np.ones(3)
    with pytest.raises(KeyError):
        s2sad.grad(spoil)(X, work)
    assert work.tolist() == [1, 1, 1]


def test_the_overlap_refusal_names_the_written_argument():
    def scale(x, work):
        work *= 2
        return np.sum(x * work)

    x = X.copy()
    with pytest.raises(s2sad.DifferentiationError, match="writes work, which shares memory with x"):
        s2sad.grad(scale)(x, x[::-1])


def test_a_written_argument_must_not_be_a_global_that_is_read():
    def scale(x):
        x *= 2
        return np.sum(x * SHARED)

    with pytest.raises(s2sad.DifferentiationError, match="shares memory with a global array"):
        s2sad.grad(scale)(SHARED)


def test_a_result_that_contains_itself_is_refused():
    def ring(x):
        items = [x * 2]
        items.append(items)
        return items

    with pytest.raises(s2sad.DifferentiationError, match=r"test_general.py:\d+: .* contains itself"):
        s2sad.vjp(ring, X)


def test_a_subclass_of_float_in_an_argument_is_not_passed_over():
    class Metres(float):
        pass

    with pytest.raises(TypeError, match="Metres"):
        s2sad.grad(lambda p: p[0] * p[1])((Metres(2.0), 3.0))


def test_a_closure_that_outlives_the_call_runs_plainly():
    def make(x):
        y = x * 2
        return y.sum(), lambda: y.tobytes()

    _, as_bytes = s2sad.grad(make, has_aux=True)(X)
    assert as_bytes() == (2 * X).tobytes()


def test_a_constant_result_warns():
    with pytest.warns(RuntimeWarning, match="depends on no differentiated argument") as caught:
        assert s2sad.grad(lambda x: 2.0)(1.0) == 0
    assert caught[0].filename == __file__


def test_threads_differentiate_independently():
    def power(x, n):
        return sum(v**n for v in x)

    found = {}
    threads = [threading.Thread(target=lambda n=n: found.update({n: s2sad.grad(power)(X, n)})) for n in (2, 3, 4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert all(np.allclose(found[n], n * X ** (n - 1)) for n in (2, 3, 4))


def test_the_derivative_of_a_local_function_at_a_constant():
    def f(x, c):
        try:
            slopes = s2sad.grad(lambda y: np.sum(np.sin(y)))(c)
            return np.sum(x * slopes) + x @ s2sad.hessian(lambda y: np.sum(y**3))(c) @ x
        except ValueError:
            return 0.0

    x, c = np.array([1.0, 2.0]), np.array([0.5, 3.0])
    np.testing.assert_allclose(s2sad.grad(f)(x, c), np.cos(c) + 12 * c * x)
