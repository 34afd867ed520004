"""On the general path a scalar that is taken from an array stays on the device, and keeps NumPy's meaning."""

import collections
import copy
import fractions
import heapq
import itertools
import math
import operator
import statistics
import threading
from dataclasses import dataclass

import numpy as np
import pytest
import stepwise
from checking import real
from helpers import assert_right, assert_same, sent, traffic

import s2sad

X, M = real(4), real(3, 4)
either_way = pytest.mark.parametrize("helpers", [True, False], ids=["stepped", "compiled helpers"])


@dataclass
class Totals:
    mass: float
    history: list


def damped(totals, v):
    mass = totals.mass
    mass += v**2
    return mass / np.sqrt(1 + abs(totals.mass))


def with_scalars(w, m):
    m[0] = 1.0
    totals = Totals(np.sum(m @ w) * w[0], [0.0])
    for v in [*w] * 5:
        totals.mass = damped(totals, v) - m[1, 1] * m.mean()
        totals.history.append(totals.mass)
    w[1] = totals.mass if isinstance(totals.mass, float) else 0.0
    return np.tanh(w * np.where(totals.mass > 0, -totals.mass, 2.0)) * sum(totals.history)


@either_way
def test_nothing_is_waited_for(helpers):
    def derivatives(x, m):
        return s2sad.vjp(with_scalars, x, m, argnums=0)[1](x), s2sad.jvp(with_scalars, (x, m), (x, None))[1]

    want, x, m = derivatives(X, M), *sent((X, M))
    with stepwise.forced(helpers):
        derivatives(X, M)  # What the host has compiled for scalars must not be reused.
        with traffic():
            found = derivatives(x, m)
    assert_same((found, m), (want, M))


def test_a_math_function_waits_once_as_in_a_plain_call():
    gradient, x = s2sad.grad(lambda x: math.sin(np.sum(x)) * x[0]), sent(X)
    with stepwise.forced(), traffic(waits=1):
        found = gradient(x)
    assert_same(found, gradient(X))


def picked(x, i):
    return x[i] * x[i - 1]


def with_integers(x, m):
    i, j = np.argmax(x), m.sum(axis=1).argmin()
    y, rows = x * 1, m * x
    y[i] = m[j, i] * x[np.argmin(x)]
    y[(i + 1) % len(y)] += picked(x, i) * (i - j)
    rows[j] = y
    for k in np.argsort(x):
        rows[j, k] *= y[k]
    return (
        rows * np.where(np.arange(4) == i, np.take(y, j), y**j)
        + np.sum(rows[j, np.argsort(y)]) * y[np.array([i, j])][0]
    )


def without_waiting(f, jit=False):
    def derivatives(x, m, **options):
        return s2sad.vjp(f, x, m, **options)[1](m), s2sad.jvp(f, (x, m), (x, m), **options)[1]

    want, x, m = derivatives(X, M), *sent((X, M))
    with traffic():
        found = derivatives(x, m, jit=jit)
    assert_same(found, want)


@either_way
def test_an_integer_is_not_waited_for(helpers):
    with stepwise.forced(helpers):
        without_waiting(with_integers)


def nearest_rows(x, m):
    y = x * 1
    for k in range(3):
        row = m[np.argmin(m @ y)]
        y = np.tanh(y * row) + row * y[np.argmax(y)] + k
    out = m * y
    out[np.argmax(m[:, 0])] = y
    return out


@pytest.mark.parametrize(("f", "jit"), [(with_integers, False), (with_integers, True), (nearest_rows, False)])
def test_nor_in_compiled_code(f, jit):
    assert s2sad.jacobian(f, strict=True)(X, M).shape == (3, 4, 4)
    without_waiting(f, jit)


def test_an_integer_that_python_needs_is_waited_for_once():
    def f(x):
        i, weights = np.argmax(x), [1.0, 2.0, 3.0, 4.0]
        return weights[i] * np.sum(x[i:]) * sum(x[k] for k in range(i + 1)) * x[i]

    gradient, x = s2sad.grad(f), sent(X)
    with stepwise.forced(), traffic(waits=2):
        found = gradient(x)
    assert_same(found, gradient(X))


def row_of(m, i):
    return m[i]


def a_row_is_a_view(x, m):
    m, i = m * x, np.argmax(m[:, 0])
    seen, written = m[i], row_of(m, i - 1)
    m[i, 0] = x[1] ** 2
    written *= x
    return m * seen


@pytest.mark.parametrize("options", [{}, {"jit": True}], ids=["plain", "jit"])
@pytest.mark.parametrize("f", [a_row_is_a_view, nearest_rows, with_integers])
def test_rows_in_compiled_code(f, options):
    assert_right(f, X, M, wrt=(0, 1), **options)


@either_way
def test_a_row_is_a_view_on_the_general_path(helpers):
    with stepwise.forced(helpers):
        assert_right(a_row_is_a_view, X, M, wrt=(0, 1))


def test_second_derivatives_through_an_integer():
    def f(x):
        y = x**2
        y[np.argmin(x)] = x[np.argmax(x)] ** 3
        return np.sum(y * x)

    with stepwise.forced():
        assert_same(s2sad.hessian(f)(sent(X)), s2sad.hessian(f)(X))


def doubled_in_place(value):
    value *= 2
    return value


def scalars_and_arrays_without_axes(x, c):
    scalar, array = np.sum(x), np.array(np.sum(x))
    return doubled_in_place(scalar) * doubled_in_place(array) * scalar * array


def constants_are_rebound_too(x, c):
    first = total = -np.sum(c)
    y = x * total
    total += 1
    return y * doubled_in_place(first) * first * total


def arrays_made_of_scalars_are_copies(x, c):
    found = []
    for s in (x[0] * 2, np.sum(c)):
        y = x * s
        for array in (np.asarray(s), np.atleast_1d(s), s.reshape(1), s[None], s[...], np.ravel(s), s.ravel()):
            array *= 3
            y = y + array * s
        found.append(y)
    return found


def parts_are_scalars(x, c):
    total = 0.0
    for z in (np.sum(x * (1 + 2j)), np.sum(c * 1j)):
        for part in (z.real, z.imag, z.conjugate(), z.T, z.copy(), copy.copy(z), +z, z.astype(complex)):
            other = part
            other *= x[1]
            total = total + part * other * z
    return total


def asks_for_classes(x, c):
    s = x[0]
    answers = [isinstance(s, float), isinstance(s, np.ndarray), isinstance(x, np.ndarray), np.isscalar(s)]
    answers += [type(s) is np.float64, s.__class__ is np.float64, s.is_integer()]
    match s, np.max(c):
        case float(), float(other):
            s = s * other
    return s * sum(2**i for i, answer in enumerate(answers) if answer)


def needs_the_numbers(x, c):
    table = {True: 2.0, False: len({c[0], *set(c)} | {v for v in c})} | {v: v for v in c}
    table[np.max(c)] = x[0]
    rounded = round(x[1], 1) + int(x[2]) + float(fractions.Fraction(np.min(c))) + len(f"{x[0]:.0e} {x}"[:2])
    return table[x[0] > 0] * table.get(np.max(c)) * (np.max(c) in table) * rounded * x[np.argmax(c)]


def two(c):
    return np.sum(c == np.max(c)) + 1


def integers_as_positions(x, c):
    i, items, queue = two(c), [*x, *c], collections.deque(x)
    items[i], items[:i] = items[i + 1], items[i : 2 * i]
    items.insert(i, items.pop(i + i))
    del items[i]
    queue.rotate(i)
    others = len("abcd"[i:]) + range(9)[i] + (1, 2, 3)[i] + operator.itemgetter(i)(items) + queue[i] + x[slice(i)][1]
    return np.array(items) * others * np.sum(x[np.s_[i:]]) * x.flat[i] * np.sum(x[[i, 0, i]])


def integers_as_counts(x, c):
    i, repeated = two(c), [x[0]]
    repeated *= i
    pairs = [a * b for a, b in itertools.combinations(x, i)] + [k * v for k, v in enumerate(x, i)] + i * [x[1]]
    few = [*itertools.islice(x, i), *itertools.repeat(x[2], i), *repeated, len("ab" * i + "c".zfill(i) + f"{i!r}")]
    return np.array(pairs) * sum(few) * math.factorial(i) * operator.index(i) * round(c[0], i) * (i in range(3))


def integers_as_sizes(x, c):
    i = two(c)
    square = (
        x.reshape(i, -1) @ np.reshape(c, (i, i)) * np.eye(i) + np.zeros((i, i)) + np.arange(i) * np.linspace(0, 1, i)
    )
    turned = np.swapaxes(square, i - 1, 0).sum(axis=i - 2) * np.roll(x, i)[:i] * np.round(c, i)[i] * c.repeat(i)[i]
    return np.linalg.matrix_power(square, i) * turned * np.split(x, [i])[1] * c.reshape((i, i)) * np.diff(x, i)


def integers_as_keys(x, c):
    order = [*np.argsort(c)]
    table, seen = dict(zip(order, x, strict=True)) | dict.fromkeys(order[:1], x[0] * x[1]), set()
    seen.update(order)
    seen.remove(order[1])
    del table[order[2]]
    counts = collections.Counter([two(c), order[0], two(c)])
    is_integer = isinstance(order[0], np.integer) + hasattr(order[0], "__index__")
    return table[order[0]] * table[order[3]] * sum(seen) * counts[2] * statistics.mode([two(c), two(c), 1]) * is_integer


def integers_beside_host_arrays(x, c):
    i, drawn = two(c), np.random.default_rng(0).permutation(4)
    drawn[i] = i
    drawn += i
    return x * float(np.sum(np.roll(drawn, i)[i:] * i)) * int(np.sum(drawn == i)) * len(np.random.random(i))


def integers_are_rebound(x, c):
    first = i = two(c)
    y = x[i]
    i += 1
    return y * x[first] * x[i] * doubled_in_place(i) * x[divmod(i, first)[1]]


def sorts_them(x, c):
    heap = list(x)
    heapq.heapify(heap)
    return heapq.heappop(heap) * max(x[0], x[1], c[0]) + sorted(x, key=abs)[1] * math.fsum(x)


def collects_many(x, c):
    items = [0.5]
    for i in range(20):
        items.append(items[-1] * x[i % 4] + c[i % 4])
    return np.array(items) * np.sum(items[1:])


@either_way
@pytest.mark.parametrize(
    "f",
    [
        scalars_and_arrays_without_axes,
        constants_are_rebound_too,
        arrays_made_of_scalars_are_copies,
        parts_are_scalars,
        asks_for_classes,
        needs_the_numbers,
        integers_as_positions,
        integers_as_counts,
        integers_as_sizes,
        integers_as_keys,
        integers_beside_host_arrays,
        integers_are_rebound,
        sorts_them,
        collects_many,
    ],
)
def test_the_meaning_is_numpys(f, helpers):
    with stepwise.forced(helpers):
        assert_right(f, X, M[0])


def test_a_scalar_cannot_be_written():
    def f(x):
        total = np.sum(x)
        total[...] = 0
        return total

    with stepwise.forced(), pytest.raises(TypeError, match="does not support item assignment"):
        s2sad.grad(f)(sent(X))


def uncompilable(*values):
    try:
        return values
    except ValueError:
        return ()


@s2sad.custom_vjp
def softened(x, power):
    (x,) = uncompilable(np.atleast_1d(x))
    y = np.exp(x.clip(-5, 5)).reshape(-1)
    y += 1
    y[0] = y[0] * 1
    return np.log(y) * power


softened.defvjp(lambda x, power: (softened(x, power), (x, power)), lambda r, d: (d * r[1] / (1 + np.exp(-r[0])), None))


@s2sad.custom_jvp
def mixed(x, w):
    return np.cumsum(np.sin(x) * w) + np.mean(x) / x[0]


def weighted(t, weights):
    return t * weights


@mixed.defjvp
def mixed_rule(primals, tangents):
    (x, w), (dx, dw) = uncompilable(primals, tangents)
    total = np.zeros_like(dx)
    total += np.where(x > 100, 0.0, weighted(dx, np.cos(x) * w)) + np.sin(x) * dw
    return mixed(x, w), np.cumsum(total) + dx.mean() / x[0] - dx[0] * np.mean(x) / x[0] ** 2


def with_rules(x, m):
    return m * softened(x * m[0], 2.0) * mixed(x, m[1]) * mixed(x, 2.0)


def test_custom_rules_that_do_not_compile_are_not_waited_for():
    assert_right(with_rules, X, M, wrt=(0, 1))
    without_waiting(with_rules)


def test_nor_under_a_second_derivative():
    product, x, m = s2sad.hvp(lambda x, m: np.sum(with_rules(x, m))), *sent((X, M))
    want = product(X, X, M)
    with traffic():
        found = product(x, x, m)
    assert_same(found, want)


class Sorted:
    def __init__(self, array):
        self.array = array

    def __lt__(self, other):
        self.array[0] = 7.0
        return True


def scale_tail(x):
    tail = x[1:]
    tail *= 2


WRITES = {
    "a view": scale_tail,
    "an item": lambda x: operator.setitem(x, 0, 1.0),
    "out": lambda x: np.exp(x, out=x),
    "out by position": lambda x: np.negative(x[:2], x[:2]),
    "a function": lambda x: np.copyto(x, 0.0),
    "ufunc.at": lambda x: np.add.at(x, np.argmax(x), 1.0),
    "a method": lambda x: x.fill(0.0),
    "flat": lambda x: operator.setitem(x.flat, 1, 0.0),
    "a library": lambda x: threading.Thread(target=x.fill, args=[0.0]).run(),
    "a callback": lambda x: sorted([Sorted(x), Sorted(x)]),
    "no source": eval("lambda x: x.fill(0.0)"),
}


@pytest.mark.parametrize("kind", [s2sad.custom_vjp, s2sad.custom_jvp])
@pytest.mark.parametrize("name", WRITES)
def test_a_rule_that_writes_its_argument_is_refused(name, kind):
    def primal(x):
        WRITES[name](x)
        return x * 1

    f = kind(primal)
    if kind is s2sad.custom_vjp:
        f.defvjp(lambda x: (f(x), None), lambda _, d: (d,))
    else:
        f.defjvp(lambda primals, tangents: (f(*primals), tangents[0]))
    x = sent(X)
    with stepwise.forced(), pytest.raises(s2sad.DifferentiationError, match="writes an argument"):
        s2sad.grad(lambda x: np.sum(f(x) * x))(x)
    with stepwise.forced(), pytest.raises(s2sad.DifferentiationError, match="writes an argument"):
        s2sad.gradients(lambda: np.sum(f(x) * x), [x])


def test_a_backward_rule_gets_integers_that_python_can_use():
    def f(x, c):
        weights, j = [1.0, 2.0, 3.0, 4.0], np.argmin(c)
        scaled = s2sad.custom_vjp(lambda i, x, k: x * weights[i] * weights[j] * weights[k], nondiff_argnums=(0,))
        scaled.defvjp(
            lambda i, x, k: (scaled(i, x, k), k), lambda i, k, d: (d * weights[i] * weights[j] * weights[k], None)
        )
        return scaled(np.argmax(c), x, two(c))

    with stepwise.forced():
        assert_right(f, X, M[0])


def test_a_rule_may_take_a_derivative_of_its_own():
    def slopes(x):
        return s2sad.grad(lambda x: np.sum(np.sin(x)))(x)

    f, x = s2sad.custom_vjp(lambda x: np.sin(x)), sent(X)
    f.defvjp(lambda x: (np.sin(x), slopes(x)), lambda slopes, d: (d * slopes,))
    with stepwise.forced():
        assert_same(s2sad.grad(lambda x: np.sum(f(x)))(x), np.cos(X))
        assert_same(s2sad.gradients(lambda: np.sum(f(x)), [x])[x], np.cos(X))


class Setting:
    scale = 1.0

    def __index__(self):
        Setting.kept = Setting.scale * 2
        return 2


def test_unrecorded_code_that_computes_from_a_stored_derivative_is_refused():
    def f(x):
        Setting.scale = np.sum(x)
        return len(bin(Setting())) * Setting.kept * x[0]

    with stepwise.forced(), pytest.raises(s2sad.DifferentiationError, match="built-in code calls it unrecorded"):
        s2sad.grad(f)(sent(X))


def test_code_out_of_sight_costs_one_wait_to_see_that_it_wrote_nothing():
    f = s2sad.custom_vjp(eval("lambda x, y: x * y"))
    f.defvjp(lambda x, y: (f(x, y), (x, y)), lambda r, d: (d * r[1], d * r[0]))
    gradient, x = s2sad.grad(lambda x: np.sum(f(x, x * x))), sent(np.append(X, np.nan))
    with stepwise.forced(), traffic(waits=1):
        found = gradient(x)
    assert_same(found[:4], 3 * X**2)


def clipped(t):
    return np.clip(t, -0.1, 0.1)


def by_first(t):
    if t[0] + abs(t[0]):
        return t
    return 2 * t


def in_integers(t):
    whole = np.zeros(len(t), int)
    whole[:] = 30 * t
    return whole * t


NOT_LINEAR = {
    "a helper": lambda t, u: clipped(t),
    "a square": lambda t, u: t * t,
    "a product with a constant's tangent": lambda t, u: t * u,
    "a mask": lambda t, u: np.where(t > 0, t, 0),
    "a sign": lambda t, u: np.sign(t) * t,
    "a branch": lambda t, u: t if t[0] < 0 else 2 * t,
    "a helper's branch": lambda t, u: by_first(t),
    "max": lambda t, u: t * 0 + max(t[0], t[1]),
    "sorted": lambda t, u: np.array(sorted(t)),
    "int": lambda t, u: t * int(100 * t[0]),
    "integers": lambda t, u: in_integers(t),
    "another rule": lambda t, u: softened(t, 1.0),
}


@pytest.mark.parametrize("name", NOT_LINEAR)
def test_a_rule_that_is_not_linear_is_refused(name):
    f = s2sad.custom_jvp(lambda x, c: x * c)
    f.defjvp(lambda primals, tangents: (f(*primals), NOT_LINEAR[name](*uncompilable(*tangents))))
    with pytest.raises(s2sad.DifferentiationError, match="not linear in its tangents"):
        s2sad.grad(lambda x, c: np.sum(f(x, c)))(*sent((X, M[0])))


def test_a_rule_that_is_linear_only_in_its_numbers_is_tried_on_them():
    f = s2sad.custom_jvp(lambda x: 2 * x)
    f.defjvp(lambda primals, tangents: (f(*primals), np.maximum(tangents[0], 0) * 2 + np.minimum(2 * tangents[0], 0)))
    assert_right(f, X)


def test_arguments_that_overlap_are_compared_only_if_written():
    def reads(x, y):
        return np.sum(np.exp(x) * y * x[0])

    def writes(x, y):
        y[0] = 0.0
        return np.sum(x * y)

    x = sent(X)
    with stepwise.forced():
        with traffic():
            found = s2sad.grad(reads)(x, x)
        assert_same(found, s2sad.grad(reads)(X, X))
        with pytest.raises(s2sad.DifferentiationError, match="shares memory"):
            s2sad.grad(writes)(x, x)


def test_showing_an_array_waits_as_in_a_plain_call_and_reading_it_back_is_refused():
    def shows(x):
        return np.sum(x**2) * bool(repr(x))

    x = sent(X)
    with stepwise.forced():
        with traffic(waits=1):
            found = s2sad.grad(shows)(x)
        assert_same(found, 2 * X)
        with pytest.raises(s2sad.DifferentiationError, match="reads numbers from text"):
            s2sad.grad(lambda x: float(f"{x[0]:.3f}") * x[1])(x)


def without_derivatives(x, table):
    places = np.arange(3) // 2
    table.flat[places] = np.arange(3.0)
    np.sin(table * 1, out=table, where=table > 0.9)
    np.multiply.at(table, places, 2.0)
    table[::-1].sort()
    return np.sum(x * table) * table.item(1) + table.max(initial=0.5) * x[0] * np.maximum.reduceat(table, [0])[0]


def test_what_cupy_lacks_or_leaves_open_has_numpys_meaning_without_a_derivative(options):
    gradient, args = s2sad.value_and_grad(without_derivatives, **options), (real(3), real(3, seed=1))
    assert_same(gradient(*sent(args)), gradient(*args))


def beside_lists(x):
    counts, chosen = np.arange(4), x > [1, 1, 0.2, x[0] / 2]
    counts += [1, 0, 2, 0]
    counts //= (1, 1, 2, 1)
    chosen |= [False, True, False, False]
    whole, rest = divmod(x, [0.3, 0.2, 0.1, 0.7])
    return x * ((counts == (0, 1, 2, 2)) & [True, True, True, False]) * chosen + whole * rest + [1, 2, 3, 4] // x


def test_every_operator_takes_a_list_beside_an_array(options):
    assert_same(s2sad.jvp(beside_lists, sent((X,)), sent((X,)), **options), s2sad.jvp(beside_lists, (X,), (X,)))
