"""Python that the compiler takes, beyond the conformance cases. Each runs with strict=True."""

import collections
import dataclasses
import enum
import functools
import importlib
import math

import numpy as np
import pytest
from checking import assert_right, real

from s2sad import DifferentiationError, grad

X, A = real(4), real(3, 4)


def trajectory(x):
    states = [x]
    for _ in range(len(x)):
        states.append(np.sin(states[-1]) * x)
    return np.stack(states[1:]) * states[1]


def tuples_in_a_growing_list(x):
    pairs = []
    for i, v in enumerate(x):
        pairs.append((v * i, x * v))
    return sum([a * np.sum(b) for a, b in reversed(pairs)])


def nested_comprehension(x):
    return np.array([[a * b for b in x if b > 0] for a in x])


def preallocated_list(x):
    values = [0.0] * len(x)
    for i in range(len(x)):
        values[i] = x[i] + values[i - 1] * x[0]
    return values[-1] * sum(values)


def list_of_unlike_layers(x):
    layers = [(A, x[:3]), (A.T, x)]
    for i in range(len(layers)):
        weights, bias = layers[i]
        x = np.tanh(weights @ x + bias)
    return x


def dict_as_state(x):
    state = {"u": x, "t": 0.0}
    while state["t"] < 1.0:
        state["u"] = np.sin(state["u"]) * x
        state["t"] += 0.4
    return state["u"]


def none_until_set(x):
    previous, total = None, 0.0
    for v in x:
        if previous is not None:
            total += previous * v
        previous = v
    return total


def returns_from_nested_loops(x):
    for i in range(len(x)):
        for j in range(i):
            if i * j == 3:
                return x[i] * x[j], x * x[j]
    raise RuntimeError("not found")


def endless_loop_with_a_break(x):
    term, total = x[0] / 4, 0.0
    while True:
        total += term
        term = term * x[0] / 4
        if abs(term) < 1e-18:
            break
    return total


def zips_and_steps(x):
    total = 0.0
    for k, (a, row, i) in enumerate(zip(x, A, range(9, 0, -2), strict=False), start=1):
        total = total * a + row @ x * i / k
    return total


def sum_that_starts_as_a_scalar(x):
    total = 0
    for row in A:
        total += row * x
    return total


def sum_that_another_name_sees(x):
    total, seen = 0.0, x
    for i, row in enumerate(A):
        total += row * x
        if i == 0:
            seen = total
    return seen * total


def chained_indexing(x):
    a = np.outer(x, x)
    return a[0][1] * a[0][2] + a.sum()


def with_errstate(x):
    with np.errstate(divide="ignore"):
        y = np.log(np.array([0.0, 1.0, 2.0, 3.0]) * x)
    return np.sum(np.exp(y))


def keyword_views(x):
    y, order = np.outer(x, x[:2]), np.array([1, 0])
    t = np.transpose(a=y, axes=order)
    order[:] = [0, 1]
    t[0] *= x
    return y


def asks_for_what_only_the_class_has(x):
    return x * (1 + hasattr(x, "__call__") + 2 * hasattr(x[0], "__name__") + 4 * hasattr(x, "__dict__"))  # noqa: B004


def asks_a_constant_for_what_arrays_have(x):
    return x * getattr(2, "ndim", 5) * (1 + hasattr(2.0, "__len__")) * getattr(2.0, "real", 7)


def ufunc_options_that_change_nothing(x):
    out = np.empty(4)
    np.multiply(x, x, out=out, casting="no", order="F")
    return np.add(out, 2, casting="same_kind", subok=False, order="K") * np.sin(x, where=True, casting="unsafe")


class Amount:
    def __init__(self, v):
        self.v = v

    def __add__(self, other):
        return self.v + 1

    def __iadd__(self, other):
        return NotImplemented


class Preferred(Amount):
    def __radd__(self, other):
        return self.v * other.v


def reflected_method_of_a_subclass_comes_first(x):
    return Amount(x) + Preferred(x)


class Declining(Amount):
    def __add__(self, other):
        return NotImplemented


def operator_method_that_declines(x):
    return Declining(x) + Preferred(x)


def in_place_method_that_declines(x):
    total = Amount(x * x)
    total += 1
    return total


@dataclasses.dataclass
class Scaled:
    v: np.ndarray
    gain: dataclasses.InitVar[float] = 2.0
    offset: dataclasses.InitVar[float] = 0.5

    def __post_init__(self, gain, offset):
        self.v = self.v * gain + offset


@dataclasses.dataclass
class Tripled:
    v: np.ndarray


Tripled.v = property(lambda self: self.kept, lambda self, v: setattr(self, "kept", 3 * v))


def dataclasses_with_init_variables_and_properties(x):
    return Scaled(x).v * Scaled(x, offset=x[0]).v * Tripled(x).v


def keys_compare_as_sets(x):
    a, b = {"u": x, "v": x}, {"v": 1.0, "u": 2.0}
    return x * (1 + (a.keys() == b.keys()) + 2 * (a.keys() == {"u", "v"}) + 4 * (a.keys() < b.keys()))


def view_taken_anew_after_each_change(x):
    state, total = {"u": x}, 0.0 * x
    for _ in range(len(x)):
        state["u"] = np.sin(state["u"])
        values = state.values()
        total = total + sum(values)
    return total


def partial_is_no_method(x):
    return x * (1 + isinstance(functools.partial(np.add, x), functools.partial))


def view_shows_later_changes(x):
    terms = {}
    held = [terms.values()]
    terms.update(a=x[0], b=x[1])
    total = sum(held[0]) * (1 + isinstance({}.keys(), tuple) + 2 * (terms.keys() <= {"a", "b"}))
    for _, value in terms.items():
        terms["b"] = terms["b"] * value
        total = total + value
    return total


def any_and_all_stop_at_the_deciding_item(x):
    assert not all(x[i] < 0 for i in range(len(x) + 1))
    return first * x if any((first := v) > 0 for v in x) else x


def extend_reads_what_it_has_added(x):
    products = [x[0]]
    products.extend(products[-1] * v for v in x)
    return products[-1]


def sum_of_a_reused_buffer(x):
    buffer = np.zeros(len(x))
    return sum(np.multiply(x, v, out=buffer) for v in x)


class Guarded:
    def __init__(self, v):
        self.kept = v

    @property
    def v(self):
        return self.kept.copy()

    @v.setter
    def v(self, v):
        self.kept = v

    def __reversed__(self):
        return self.kept[1:]


def augmented_property_calls_its_setter(x):
    state = Guarded(x)
    state.v *= x
    return state.v


def reversed_asks_the_object(x):
    return sum([v * v for v in reversed(Guarded(x))])


def lists_that_are_one_on_one_path(x):
    if x[0] > 0:
        a = b = [x[0]]
    else:
        a, b = [x[1]], [x[2]]
    a[0] = x[3]
    return b[0] * (1 + (a is b))


def object_with_a_second_name_on_one_path(x):
    if x[0] > 0:
        made = Amount(x)
        chosen = made
    else:
        chosen = Amount(-x)
    chosen.v = chosen.v * x
    return made.v


def zip_reads_a_list_as_it_changes(x):
    weights, total = [x[0], x[1], x[2]], 0.0
    for weight, v in zip(weights, x, strict=False):
        weights[2] = weights[2] * v
        total = total + weight
    return total


Pair = collections.namedtuple("Pair", "a b")
Pair.__new__.__defaults__ = (3.0,)


def redefaulted(x, a, b=1.0):
    return a * x + b


redefaulted.__defaults__ = (2.0, 5.0)


def defaults_that_were_assigned(x):
    return Pair(x).b * redefaulted(x, x)


def text_of_constant_containers(x):
    return x * len(f"{[1]} {Pair(1, 2)}" + str({1})) * (1 + isinstance({1}, set))


def scalar_math(x):
    a, b = float(x[0]), float(x[1])
    return a**b + math.pow(a, 2.5) + a % 0.3 + math.log(b, a + 2) + (-a) ** 3


@pytest.mark.parametrize(
    "function",
    [
        trajectory,
        tuples_in_a_growing_list,
        nested_comprehension,
        preallocated_list,
        list_of_unlike_layers,
        dict_as_state,
        none_until_set,
        returns_from_nested_loops,
        endless_loop_with_a_break,
        zips_and_steps,
        sum_that_starts_as_a_scalar,
        sum_that_another_name_sees,
        chained_indexing,
        with_errstate,
        keyword_views,
        asks_for_what_only_the_class_has,
        asks_a_constant_for_what_arrays_have,
        ufunc_options_that_change_nothing,
        reflected_method_of_a_subclass_comes_first,
        operator_method_that_declines,
        in_place_method_that_declines,
        dataclasses_with_init_variables_and_properties,
        keys_compare_as_sets,
        view_taken_anew_after_each_change,
        partial_is_no_method,
        view_shows_later_changes,
        any_and_all_stop_at_the_deciding_item,
        extend_reads_what_it_has_added,
        sum_of_a_reused_buffer,
        augmented_property_calls_its_setter,
        reversed_asks_the_object,
        lists_that_are_one_on_one_path,
        object_with_a_second_name_on_one_path,
        zip_reads_a_list_as_it_changes,
        defaults_that_were_assigned,
        text_of_constant_containers,
        scalar_math,
    ],
)
def test_compiles_and_is_right(function):
    assert_right(function, X, strict=True)


def all_but_the_best(x):
    amounts = [Amount(x[0]), Amount(x[1]), Amount(x[2])]
    best = amounts[0]
    for amount in amounts:
        if amount.v > best.v:
            best = amount
    return sum(amount.v for amount in amounts if amount is not best)


def dicts_that_are_one_on_one_path(x):
    if x[0] > 0:
        a = b = {"v": x[0]}
    else:
        a, b = {"v": x[1]}, {"v": x[2]}
    a["v"] = x[3]
    return b["v"]


SHAPE = (1, 2)


def default_tuple_is_the_global(x, shape=SHAPE):
    return x * (1 + (shape is SHAPE))


def reversed_range_is_used_up(x):
    backwards = reversed(range(3))
    return sum(x[i] for i in backwards) + sum(x[i] for i in backwards)


def list_grows_after_zip_is_called(x):
    items = [x[0]]
    pairs = zip(items, x, strict=False)
    items.append(x[1])
    return sum(a * b for a, b in pairs)


def list_grows_under_another_name(x):
    rows, total = [[v] for v in x], 0.0
    for v in rows[0]:
        if len(rows[0]) < 3:
            rows[0].append(v * v)
        total = total + v
    return total


def set_changes_under_two_names(x):
    a = b = {1, 2}
    a |= {3}
    return x * len(b)


def item_changes_after_next_hands_it_back(x):
    amounts = [Amount(1), Amount(2)]
    next(iter(amounts)).v = 3
    return x[amounts[0].v]


@pytest.mark.parametrize(
    "function",
    [
        all_but_the_best,
        dicts_that_are_one_on_one_path,
        default_tuple_is_the_global,
        reversed_range_is_used_up,
        list_grows_after_zip_is_called,
        list_grows_under_another_name,
        set_changes_under_two_names,
        item_changes_after_next_hands_it_back,
    ],
)
def test_what_the_compiler_cannot_follow_is_left_to_the_general_path(function):
    assert_right(function, X)


@dataclasses.dataclass(frozen=True)
class Frozen:
    v: float


class Slotted:
    __slots__ = ()


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: setattr(Frozen(x), "v", x) or x, dataclasses.FrozenInstanceError),
        (lambda x: setattr(Slotted(), "v", x) or x, AttributeError),
        (lambda x: Slotted(x) and x, TypeError),
        (lambda x: Pair(x)._replace(c=x).a, (ValueError, TypeError)),
        (lambda x: Pair(a=x, **{"a": x}).a, TypeError),
    ],
)
def test_mistakes_raise_as_in_a_plain_call(function, error):
    with pytest.raises(error):
        grad(function)(1.0)


def test_changes_to_classes_and_their_members_are_noticed():
    settings = {"gain": 1.0}

    class Mode(enum.Enum):
        ONLY = 1
        gain = property(lambda self: settings["gain"])

    class Base:
        def scaled(self, x):
            return x * getattr(self, "factor", 1.0)

    class Middle(Base):
        pass

    class Leaf(Middle):
        def scaled(self, x):
            return super().scaled(x)

    holder, first, second = Base(), Base(), Base()
    holder.scaled, second.factor, Mode.ONLY.weight = first.scaled, 11.0, 1.0

    def function(x):
        return holder.scaled(Leaf().scaled(x)) * Mode.ONLY.gain * Mode.ONLY.weight

    gradient = grad(function, strict=True)
    changes = [
        lambda: settings.update(gain=2.0),
        lambda: setattr(Mode.ONLY, "weight", 3.0),
        lambda: setattr(Leaf, "factor", 5.0),
        lambda: setattr(Middle, "scaled", lambda self, x: 7.0 * x),
        lambda: setattr(holder, "scaled", second.scaled),
    ]
    slopes = [gradient(1.0)]
    for change in changes:
        change()
        slopes.append(gradient(1.0))
    assert slopes == [1.0, 2.0, 6.0, 30.0, 42.0, 462.0]


def test_the_source_does_not_depend_on_sizes():
    def f(x, steps):
        for _ in range(steps):
            x = np.sin(x[::-1]) * len(x)
        return np.sum(x)

    assert grad(f).source(np.ones(1), 0) == grad(f).source(np.ones(1000), 50)


def power(x, n):
    return 1.0 if n == 0 else power(x * x, n // 2) * (x if n % 2 else 1.0)


def is_even_step(x, n):
    return (x, 0.0) if n == 0 else odd_step(np.sin(x) * A[0], n - 1)


def odd_step(x, n):
    y, total = is_even_step(x * x, n - 1) if n else (x, 1.0)
    return y, total + np.sum(x * y)


def local_recursion(x, n):
    def descend(v, depth):
        if depth >= n or np.max(v) < 0.01:
            return v * x[0]
        buffer = v * x / 2
        buffer[0] = buffer[1] ** 2
        return descend(buffer, depth + 1) + descend(v[::-1], depth + 2)

    return descend(x, 0)


@pytest.mark.parametrize("function", [power, is_even_step, local_recursion])
def test_recursion_to_a_depth_known_at_run_time(function):
    assert_right(function, X, 5, strict=True)


def nested(x, n):
    return x if n == 0 else nested(x, n - 1) * 1.001


def test_a_large_dict_is_assumed_only_for_the_keys_that_are_asked_for():
    table = {f"key {i}": float(i) for i in range(100)}

    def scaled(x):
        return x * table["key 3"] * (2.0 if "double" in table else 1.0)

    gradient = grad(scaled, strict=True)
    assert gradient(1.0) == 3.0
    source = gradient.source(1.0)
    table["other"] = 0.0
    assert gradient.source(1.0) == source
    table["double"] = 0.0
    assert gradient(1.0) == 6.0
    del table["key 3"]
    with pytest.raises(KeyError, match="key 3"):
        gradient(1.0)


def test_a_casting_rule_that_forbids_the_call_is_not_dropped():
    with pytest.raises(DifferentiationError, match="casting"):
        grad(lambda x: np.sum(np.multiply(x, np.arange(4), casting="no")), strict=True)(X)


def test_deep_recursion():
    assert grad(nested, strict=True)(1.0, 500) == pytest.approx(1.001**500)


@pytest.mark.exhaustive
def test_helpers_that_multiply_are_compiled_once(tmp_path, monkeypatch):
    lines = ["def f0(x, stop):\n    return 1.5 * x\n"]
    lines += [
        f"def f{i}(x, stop):\n    return x if stop == {i} else f{i - 1}(x, stop) + f{i - 1}(2 * x, stop)\n"
        for i in range(1, 31)
    ]
    (tmp_path / "doubling.py").write_text("".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    gradient = grad(importlib.import_module("doubling").f30, strict=True)
    assert gradient(1.0, 25) == 3.0**5
    assert len(gradient.source(1.0, 25).splitlines()) < 5000


@pytest.mark.parametrize(("pick", "want"), [(max, [0, 0, 3]), (min, [3, 0, 0])])
def test_a_key_is_called_once_for_each_item(pick, want, options):
    def f(x):
        calls = [0]

        def size(v):
            calls[0] += 1
            return abs(v)

        return pick((x[0], x[1], x[2]), key=size) * calls[0]

    np.testing.assert_array_equal(grad(f, **options)(np.array([0.5, -1.0, 2.0])), want)
