"""Sparse matrices, under SciPy's names and under CuPy's."""

from pathlib import Path

import numpy as np
import on_device
import pytest
import run
import scipy.sparse.linalg
from checking import real
from helpers import assert_right, assert_same, sent

import s2sad

X, M = real(4), real(3, 4)
CASES = run.load(Path(__file__).parents[1] / "conformance/cases/scipy_solvers.py")
FORMATS = ["csr", "csc", "coo", "dia"]


@pytest.mark.parametrize("mode", [run.reverse, run.forward])
@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("sparse")])
def test_conformance(name, mode):
    mode(on_device, CASES[name], {})


OPERATIONS = {
    "products": lambda a, x: (a @ x, x[:3] @ a, a.dot(np.outer(x, x)), np.outer(x, x[:3]) @ a, (a @ a.T).toarray()),
    "sums": lambda a, x: (sum([a, a, -a.tocsc()]).toarray(), np.asarray(np.ones((3, 4)) - a), (a - a / x[0]) @ x),
    "reductions": lambda a, x: (a.sum(), np.asarray(a.sum(0)), np.asarray(a.sum(axis=-1)), a.diagonal(1)),
    "entrywise": lambda a, x: (a.multiply(x).toarray(), a.multiply(a.tocsr()).toarray(), (x[1] * a.conj()).toarray()),
    "conversions": lambda a, x: [b.toarray() for b in (a.tocoo(), a.tocsr(), a.asformat("csc"), a.copy(), a.T)],
}


@pytest.mark.parametrize("family", [scipy.sparse.diags, scipy.sparse.diags_array])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", OPERATIONS)
def test_operations(name, format, family):
    def f(x):
        a = family([x[:3] * (1 + 1j), x[1:] ** 2, x[:2]], offsets=[0, 1, -1], shape=(3, 4), format=format)
        return OPERATIONS[name](a, x)

    assert_right(f, X)


def test_a_star_is_a_matrix_product_only_for_the_matrix_classes():
    def f(m, x):
        matrix, array = scipy.sparse.csr_matrix(m), scipy.sparse.coo_array(m)
        return matrix * x, x[:3] * matrix, (array * x).toarray(), (array * array).toarray()

    assert_right(f, M, X, wrt=(0, 1))


def test_entries_that_are_zero_keep_their_derivatives():
    assert_right(lambda m: (scipy.sparse.csr_array(m) - scipy.sparse.eye_array(3, 4)) @ np.arange(4.0), np.eye(3, 4))


def test_a_matrix_shares_its_data_where_scipys_does():
    def f(x):
        data, at = x * 1, np.arange(4)
        shares, copies = scipy.sparse.coo_array((data, (at, at))), scipy.sparse.csr_array((data, (at, at)))
        alias, flipped = copies, shares.T
        data[0] = x[1] ** 2
        copies *= x[2]
        return shares @ x, flipped @ x, alias @ x, copies.data, scipy.sparse.issparse(copies) * x[: copies.shape[0]]

    assert_right(f, X)


def solves(sparse, x, constant):
    a = constant + sparse.diags(x**2 * (1 + 1j))
    return np.sum(np.abs(sparse.linalg.spsolve(a.tocsr(), constant @ x)) ** 2)


def test_cupys_names_and_a_matrix_of_cupys_as_an_argument():
    import cupyx.scipy.sparse.linalg

    constant = scipy.sparse.csr_matrix(np.eye(4) * 3 + np.eye(4, k=1))
    on_gpu = cupyx.scipy.sparse.csr_matrix(constant)
    found = s2sad.value_and_grad(solves, 1)(cupyx.scipy.sparse, sent(X), on_gpu)
    assert_same(found, s2sad.value_and_grad(solves, 1)(scipy.sparse, X, constant))


def test_second_derivatives_of_products():
    def energy(x, build):
        return x @ (build(x) @ x)

    found = s2sad.hessian(energy)(sent(X), scipy.sparse.diags_array)
    assert_same(found, s2sad.hessian(energy)(X, np.diag))


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda x: scipy.sparse.diags(x).tocsr().max(), "no derivative rule for the sparse max"),
        (lambda x: scipy.sparse.diags(x).sum(dtype=float), "the sparse sum with these arguments"),
        (lambda x: scipy.sparse.lil_matrix((4, 4)), "CuPy has no sparse lil_matrix"),
        (lambda x, a=scipy.sparse.eye(4): np.sum(a @ x), "on the host and on a GPU"),  # noqa: B008
    ],
)
def test_a_refusal_names_the_line(f, cause):
    with pytest.raises(s2sad.DifferentiationError, match=rf"(?s)check_sparse.py:\d+: .*{cause}"):
        s2sad.grad(f)(sent(X))
