"""Odd but legal Python, where compiled or recorded code could part from a plain call without anyone noticing."""

import collections
import contextlib
import dataclasses
import enum
import fractions
import functools
import itertools
import math
import operator
import types

import numpy as np
import pytest
from checking import real
from numpy.testing import assert_allclose

from s2sad import DifferentiationError, grad, value_and_grad, vjp

X = real(3)
SETTINGS = {"scale": 2.0}
CASES = []
case = CASES.append


def assert_as_plain(f):
    value, gradient = value_and_grad(f)(X)
    assert_allclose(value, f(X.copy()))
    assert_allclose(gradient, [(f(X + step) - f(X - step)) / 2e-6 for step in 1e-6 * np.eye(3)], atol=1e-6)


def compared(x):
    if x[0] > 5:
        y = 1.0
    return x[0] if y is None else x[1]


def as_index(x):
    for i in range(len(x) - 3):  # noqa: B007
        pass
    return np.sum(x[i])


def called(x):
    if x[0] > 5:
        f = np.sin
    return f(x[0])


def none_or_unset(x):
    if x[0] > 5:
        y = None
    return x[0] if y is None else x[1]


@pytest.mark.parametrize("f", [compared, as_index, called, none_or_unset])
def test_a_variable_that_was_never_set_raises(f):
    with pytest.raises(UnboundLocalError):
        grad(f, strict=True)(X)


def test_arithmetic_needs_no_test_for_a_value():
    def f(x):
        for v in x:
            y = v * v
        return 2 * y

    assert "Unbound" not in grad(f).source(X)


class Box:
    def __init__(self, v):
        self.v = v

    def __add__(self, other):
        return type(self)(self.v + other)

    def get(self):
        return self.v


@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("__iadd__", lambda self, other: Box(self.v * other)),
        ("__bool__", lambda self: False),
        ("v", property(lambda self: 2 * self.w, lambda self, v: setattr(self, "w", v))),
    ],
)
def test_a_member_that_a_class_gains_is_noticed(name, member, monkeypatch):
    def f(x):
        box = Box(x[0])
        box += x[1]
        return box.v if box else x[2]

    assert_as_plain(f)
    monkeypatch.setattr(Box, name, member, raising=False)
    assert_as_plain(f)


class Scaling(type):
    def __len__(cls):
        return int(SETTINGS["scale"])

    def __getitem__(cls, i):
        return SETTINGS["scale"]


class Scaled(metaclass=Scaling):
    pass


class Unit(enum.Enum):
    ONE = 1

    def __mul__(self, other):
        return SETTINGS["scale"] * other


class Pair(collections.namedtuple("Pair", "a b")):
    def __getitem__(self, i):
        return SETTINGS["scale"]


def test_operators_of_constants_run_on_each_call(monkeypatch):
    def f(x):
        return (len(Scaled) + Scaled[0]) * x[0] + Unit.ONE * 3.0 * x[1] + Pair(1.0, 2.0)[0] * x[2]

    assert_as_plain(f)
    monkeypatch.setitem(SETTINGS, "scale", 5.0)
    assert_as_plain(f)


def test_a_key_that_changes_its_type_is_noticed():
    table = {1: 2.0}

    def f(x):
        return sum(x[0] if isinstance(key, int) else x[1] for key in table)

    assert_as_plain(f)
    table = {1.0: 2.0}
    assert_as_plain(f)


WORLD = types.SimpleNamespace()


def switch():
    with np.printoptions():
        WORLD.act, WORLD.box = np.cos, Box(5.0)


def replaced_function(x):
    switch()
    return WORLD.act(x[0])


def replaced_object(x):
    old = WORLD.box
    switch()
    return old.v * x[0]


@pytest.mark.parametrize("f", [replaced_function, replaced_object])
def test_what_uncompiled_code_replaces_is_not_taken_for_the_old(f):
    WORLD.act, WORLD.box = np.sin, Box(2.0)
    with pytest.raises(DifferentiationError, match="object that it was"):
        grad(f)(X)


class Doubling(Box):
    def __getattribute__(self, name):
        return 2 * super().__getattribute__(name)


def test_an_object_that_hides_its_class_is_refused():
    with pytest.raises(DifferentiationError, match="__class__"):
        grad(lambda x: Doubling(x[0]).v)(X)


class Short(Box):
    def __len__(self):
        return 2

    def __getitem__(self, i):
        return self.v[i]


case(lambda x: sum(v * v for v in Short(x)))
case(lambda x: np.array(map(float, [1, 2])).size * x[0])
case(lambda x: np.array({1: 2.0, 2: 3.0}.values()).size * x[0])
case(lambda x: x[0] if isinstance(zip(x, x, strict=True), list) else x[1])
case(lambda x: sum(x[i] * (i + 1) for i in reversed(range(np.uint8(0), np.uint8(3)))))
case(lambda x: sum(v * (3 * i) for i, v in enumerate(x, np.uint8(100))))
FLOAT_KEYS = {2.5: 3.0}
case(lambda x: sum(({1.5: x[0]} | FLOAT_KEYS).values()) * x[1])


@case
def membership_is_a_comparison(x):
    with np.printoptions():
        return x[0] if x[0] in {0.5, 2.0} else x[1]


@case
def array_added_to_list(x):
    items = [x[0], x[1]]
    items += x[1:]
    return math.prod(items)


@case
def list_extended_from_itself(x):
    items = [x[0]]
    items.extend(map(lambda v: v * items[-1], x))
    return items[-1]


@case
def generator_of_one_buffer(x):
    buffer = np.zeros(1)

    def filled(v):
        buffer[0] = v
        return buffer

    return math.prod(filled(v) for v in x)[0]


def counting():
    calls = [0]

    def scaled(v):
        calls[0] += 1
        return v * calls[0]

    return scaled


@case
def zip_takes_one_more(x):
    scaled = counting()
    return sum(a * b for a, b in zip(map(scaled, [x[0], x[1]]), [x[2]], strict=False)) + scaled(x[0])


@case
def vectorize_calls_once_more(x):
    with np.printoptions():
        return np.sum(np.vectorize(counting())(x))


@case
def out_by_position(x):
    a = np.ones(3)
    y = x * a
    np.random.default_rng(0).random(3, float, a)
    a.__iadd__(1.0)
    return np.sum(y * a)


class Other(Box):
    def of(self, other):
        self = other  # noqa: F841
        return super().get()


case(lambda x: Other(x[0]).of(Other(x[1])))


@dataclasses.dataclass
class Plain:
    v: float


class NeverFinished(Plain):
    def __post_init__(self):
        self.v *= 3


case(lambda x: NeverFinished(x[0]).v)


class Generated(Box):
    def combined(self, other, function):
        return Generated(function(self.v, other.v))

    __mul__ = functools.partialmethod(combined, function=operator.mul)

    def __float__(self):
        return 0.0


class Record(dict):
    __getattr__ = dict.__getitem__
    __setattr__ = dict.__setitem__


case(lambda x: (Generated(x[0]) * Generated(x[1])).v + x[2])


@case
def methods_under_other_names(x):
    record = Record(a=x[0])
    record.b = record.a * x[1]
    return record["b"]


class Twice(float):
    def __mul__(self, other):
        return 2 * float(self) * other


case(lambda x: Twice(2.0) * x[0])


def report_and_raise(v):
    print(v)
    raise ValueError(2 * v)


@case
def exception_with_a_derivative(x):
    try:
        report_and_raise(x[0])
    except ValueError as error:
        return error.args[0] * x[1]


case(lambda x: sum([x[0]] * (len(x) > 2) + [x[1]]) ** 2)
case(lambda x: math.prod(sorted([2.0, 3.0]) + [x[0], x[1]]))  # noqa: RUF005
case(lambda x: math.prod([x[0], x[1]] * sorted([2, 1])[1]))
case(lambda x: x[0] * fractions.Fraction(1, 3))
case(lambda x: sum(v * sign for v, sign in zip(x, itertools.cycle([1, -1]), strict=False)))


def batches(n):
    for start in range(0, n, 2):
        yield slice(start, start + 2)


case(lambda x: sum(np.prod(x[batch]) for batch in batches(len(x))))


@case
def unpacked_by_with(x):
    with contextlib.nullcontext(x[:2]) as (a, b):
        return a * b + x[2]


@case
def iterator_from_before_the_write(x):
    a = np.zeros(3)
    iterator = a.__iter__()
    a += x
    return next(iterator) * x[1]


class Doubler:
    def __class_getitem__(cls, v):
        return 2 * v


case(lambda x: Doubler[x[0]] * x[1])


def test_tuples_of_indices_are_compiled():
    def f(x):
        pairs = sum(x[i] * x[j] for i, j in itertools.combinations(range(len(x)), 2))
        return pairs + sum(i * x[j] for i, j in itertools.product(range(2), range(3)))

    assert_allclose(grad(f, strict=True)(X), np.sum(X) - X + 1)


def test_state_that_the_first_call_creates_or_widens():
    def f(x, state):
        state.t += 0.5
        if not hasattr(state, "weights"):
            state.weights = np.arange(3.0)
        return state.t * (state.weights @ x)

    state = types.SimpleNamespace(t=0)
    assert_allclose(grad(f)(X, state), [0, 0.5, 1])
    assert_allclose(grad(f)(X, state), [0, 1, 2])


def test_a_list_from_outside_is_read_as_the_loop_goes():
    weights = [1.0, 2.0]

    def change():
        with np.printoptions():
            weights[-1] = 7.0

    def f(x):
        total = 0.0
        for weight in weights:
            total += weight * x
            change()
        return total

    assert grad(f)(1.0) == 8.0


@case
def written_into_a_masked_array(x):
    masked = np.ma.array([1.0, 2.0], mask=[0, 1])
    masked[0] = x[0]
    return np.sum(np.asarray(masked) ** 2) + x[1]


class Margin(Box):
    def __gt__(self, other):
        return self.v * other


MARGIN = Margin(2.0)
case(lambda x: (x[0] < MARGIN) * x[1])


def test_a_list_from_uncompiled_code_is_not_scaled():
    def f(x):
        items = sorted([1.0, 2.0]) if x[0] > 0 else x
        return np.sum(items * 2) * len(items * 2) * x[0]

    assert_as_plain(f)


def test_an_index_from_outside_is_kept_for_the_pullback():
    span, queue = range(2), collections.deque([0, 1])
    pullback = vjp(lambda x: x[span] + x[queue], X)[1]
    span, queue[0] = range(1, 3), 2
    assert_allclose(pullback(np.ones(2))[0], [2, 2, 0])


@pytest.mark.parametrize("length", [2, 20])
def test_a_list_argument_grows_as_in_a_plain_call(length):
    def f(x, history):
        history.append(1.0)
        return len(history) * x

    history = [0.0] * length
    assert grad(f, strict=True)(1.0, history) == len(history) == length + 1


def test_arrays_in_an_argument_that_changes_are_left_as_they_were():
    def f(x, state, table):
        state.steps += 1
        state.u *= 2
        table["u"] += 1
        return (state.u + table["u"]) @ x

    state, table = types.SimpleNamespace(steps=0, u=np.ones(3)), {"u": np.ones(3)}
    assert_allclose(grad(f)(X, state, table), 4)
    assert state.steps == 1
    assert_allclose([state.u, table["u"]], 1)


class Growing:
    def __init__(self):
        self.u = np.ones(3)

    def double(self):
        with contextlib.suppress(ValueError):
            self.u *= 2

    def loss(self, x):
        before = self.u @ x
        self.double()
        return before + self.u @ x, self.u[1:]


def test_what_an_uncompiled_method_writes_is_put_back():
    model = Growing()
    derivative = grad(model.loss, has_aux=True, strict=True)
    for _ in range(2):
        gradient, view = derivative(X)
        assert (*gradient, *view, *model.u) == (3, 3, 3, 2, 2, 1, 1, 1)
    with pytest.raises(DifferentiationError, match="shares memory with x"):
        derivative(model.u)
    assert_allclose(model.u, 1)


def test_a_method_of_a_library_may_change_its_object():
    solver = pytest.importorskip("scipy.integrate").RK45(lambda t, y: -y, np.float64(0), [1.0], 9)

    def f(x):
        solver.step()
        return solver.t * x

    assert grad(f)(1.0) == solver.t > 0


def test_a_lone_starred_argument_is_unpacked_after_the_keywords(options):
    def doubled(items):
        items[0] *= 2
        return items[1]

    def product(*factors, scale):
        return factors[0] * factors[1] * scale

    def f(x):
        items = [x[0], x[1]]
        return product(*items, scale=doubled(items)) + product(1.0, *items, scale=doubled(items))

    value, gradient = value_and_grad(f, **options)(X)
    assert_allclose(value, f(X.copy()))
    assert_allclose(gradient, [2 * X[1] * (X[1] + 1), 2 * X[0] * (2 * X[1] + 1), 0])


@pytest.mark.parametrize("f", CASES, ids=lambda f: f"{f.__name__}-{f.__code__.co_firstlineno}")
def test_as_in_a_plain_call(f):
    assert_as_plain(f)
