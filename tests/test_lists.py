"""Lists whose lengths are known only at run time, as a long argument's is."""

import numpy as np
import pytest
import stepwise
from checking import assert_right, real

from s2sad import grad, hvp, jvp

X, V = real(3), real(3, seed=1)
ROWS, NUMBERS = [row.copy() for row in real(20, 2)], real(20).tolist()


def read(items):
    return np.array([np.sum(np.sin(item)) for item in items])


def replaced(items):
    items[0] = items[1] * items[0]
    return read(items)


def grown(items):
    items.append(items[1] * items[0])
    return read(items)


@pytest.mark.parametrize("items", [ROWS, NUMBERS], ids=["arrays", "numbers"])
@pytest.mark.parametrize("function", [read, replaced, grown])
def test_an_argument_that_changes_or_is_pulled_back_twice(function, items, options):
    assert_right(function, items, **options)


def test_a_real_item_among_complex_ones(options):
    def f(z):
        items = [each * 1j for each in z]
        items[0] = np.var(z)
        return np.sum(np.sin(items)) * z[1]

    assert_right(f, real(20) + 0.5j, **options)


def with_an_item_replaced(x):
    items = [np.sin(each) for each in x]
    items[0] = 3.0
    return np.sum(np.array(items) ** 3)


def with_a_row_replaced(x):
    rows = [x * each for each in x]
    before = np.sum(np.sin(rows))
    rows[0] = rows[1] * x
    return before * np.mean(np.array(rows) ** 2)


def grown_after_it_was_read(x):
    items = [each * each for each in x[:1]]
    for each in x:
        items.append(each * np.sum(np.sin(items)))
    return np.sum(np.array(items) ** 2)


@pytest.mark.parametrize("function", [with_an_item_replaced, with_a_row_replaced, grown_after_it_was_read])
def test_higher_derivatives_of_a_list_that_changes_and_is_read_whole(function, options):
    assert_right(grad(function), X, **options)
    assert_right(lambda x: hvp(function)(x, V), X, **options)


def test_a_short_list_after_a_long_one():
    def f(x):
        return np.sum(np.cos([each * each for each in x]))

    with stepwise.forced():
        grad(f)(real(20))
        assert_right(grad(f), X)


def test_constant_arrays_among_many_others(options):
    def f(x):
        return np.sum(np.sin(np.concatenate([x * x, *ROWS]))) * np.sum(np.array([x[1:], *ROWS]) ** 3)

    assert_right(f, X, **options)
    assert_right(lambda x: jvp(f, (x,), (V,))[1], X)
