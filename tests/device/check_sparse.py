"""Sparse matrices, under SciPy's names and under CuPy's."""

from pathlib import Path

import numpy as np
import on_device
import pytest
import run
import scipy.sparse.linalg
from checking import real
from helpers import assert_right, assert_same, sent, traffic
from scipy import sparse
from scipy.sparse import linalg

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


ROWS, COLUMNS = [0, 0, 1, 2, 2, 0, 1], [2, 0, 1, 2, 0, 2, 0]
DATA, V = real(7) + 3 * np.equal(ROWS, COLUMNS), real(3)
CLASSES = [sparse.csr_array, sparse.csc_matrix, sparse.coo_array]


def described(result):
    """Its numbers, and a number for its family."""
    if isinstance(result, list | tuple):
        return [described(part) for part in result]
    if not sparse.issparse(result):
        return np.asarray(result) * 1.0
    return result.toarray() * (1.0 + sparse.isspmatrix(result))


def assigned(a, v):
    a, other = a.copy() if a.format != "coo" else a.tocsr(), a.tocsr() * 2
    seen = a.T
    a[0, 0] *= v[0]
    before = seen.toarray()
    a[1, 2] += v[1]
    a[[0, 2, 0], [1, 1, 1]] = v
    a[2, :2] = v[:2] ** 2
    first = a.copy()
    a[:2, 1:] = other[1:, :2]
    a[:, 0] = 0
    return before, first, a


def with_diagonals(a, v):
    a.setdiag(v[:2] ** 2)
    a.setdiag(v[2], 1)
    a.setdiag(v, -2)
    return a


def tidied(a, v):
    b = sparse.csr_array((np.concatenate([v, v**2]), np.array([2, 0, 2, 1, 2, 0]), np.array([0, 3, 4, 6])))
    in_order, sharing = b.sorted_indices(), b.T
    for each in (a, b):
        each.sum_duplicates()
        each.eliminate_zeros()
    return a, b, sharing, b.data, in_order.indices, in_order, a.count_nonzero() * v, sparse.find(a), b.nonzero()


def indexed(a, v):
    a, at = a if a.format != "coo" else a.tocsr(), np.array([2, 0, 0])
    blocks = (
        a[1:, [0, 2]],
        a[[0, 0], :2],
        a[::-1, 1::-1],
        a[at[:, None], at],
        a[at > 1],
        a[..., :1],
        a[at[None], at[None]],
    )
    return blocks, a[0, 2], a[-1, np.argmax(v)], a[at, at[::-1]], a[1], a[:, 2], a[0, at], a[at, 0], [*a], a[a > 0]


def of_one_axis(a, v):
    row, column = sparse.csr_array(a)[0], sparse.coo_array(v)
    products = (
        row @ v,
        v @ row,
        row @ column,
        row @ a.toarray(),
        sparse.csr_array(a) @ column,
        row @ sparse.csr_array(a),
    )
    others = (
        row + column,
        row * column,
        row.multiply(sparse.csr_array(a)),
        abs(row),
        row.T,
        row.tocsr()[1:],
        row.tocsr()[2],
    )
    return products, others, row.sum(), row.mean(), row.tocsr().max(), row.reshape(3, 1), sparse.vstack([row, column])


def extremes(a, v):
    return a.max(), a.min(), a.max(axis=0), a.min(axis=1), (-abs(a)).max(1), a.argmax() * v


def solved_by_factors(a, v):
    a = sparse.csc_array(a) * (1 + 0.5j)
    lu, constant = linalg.splu(a), linalg.splu(sparse.csc_array(np.array([[0.0, 2, 0], [1, 0, 1], [3, 0, 1]])))
    a *= 2
    sides = np.outer(v, v[:2]) * 1j
    return (
        lu.solve(v),
        lu.solve(sides, "T"),
        lu.solve(np.ones(3), trans="H"),
        linalg.factorized(a)(v),
        constant.solve(v, "T"),
    )


def iterated(a, v):
    steps, symmetric = [], a.T @ a
    found = [solve(a, v, rtol=1e-14)[0] for solve in (linalg.gmres, linalg.cgs, linalg.bicgstab)]
    x, info = linalg.cg(symmetric, v, v, rtol=1e-14, M=sparse.diags(v**2 + 1), callback=lambda x: steps.append(1))
    return found, x * bool(steps) + info, linalg.minres(symmetric.toarray(), v, rtol=1e-14)[0]


def keeps_an_iterate(x):
    iterates = []
    linalg.cg(sparse.diags(x**2), x, callback=iterates.append)
    return np.sum(iterates[-1] * x)


FURTHER = {
    "means": lambda a, v: (a.mean(), a.mean(0), a.mean(axis=-1), a.trace(), a.trace(1), a.sum(dtype=complex)),
    "stacks": lambda a, v: (
        sparse.hstack([a, np.outer(v, v), a.T]),
        sparse.vstack([a, sparse.diags_array(v)], format="csr"),
        sparse.bmat([[a, None], [np.eye(3), sparse.diags(v)]]),
        sparse.block_array([[None, a]], dtype=complex),
        sparse.block_diag([a, v[None], a.T, [[2.0]]]),
    ),
    "kron": lambda a, v: (
        sparse.kron(a, sparse.diags(v)),
        sparse.kron(v[:, None], a, "csc"),
        sparse.kronsum(a, np.eye(2)),
    ),
    "triangles": lambda a, v: (sparse.tril(a), sparse.triu(a, 1, "csr"), sparse.tril(np.outer(v, v), -1)),
    "spdiags": lambda a, v: (sparse.spdiags(np.outer(v, v), [-1, 0, 2], 3, 3), sparse.spdiags(v, 1, 4, 3, "csr")),
    "reshape": lambda a, v: (
        a.reshape(1, 9),
        a.reshape((-1, 1), order="F"),
        sparse.hstack([a, a]).reshape(2, 9, order="F"),
    ),
    "entrywise": lambda a, v: (
        abs(-a).sqrt(),
        a.sin(),
        a.expm1(),
        a.floor().multiply(a),
        round(a).multiply(a),
        a.sign() * v[0],
    ),
    "powers": lambda a, v: (
        a.power(2),
        abs(a).power(v[0] ** 2 + 1),
        a**3,
        linalg.matrix_power(a, 2),
        linalg.matrix_power(a, 0) * v[0],
    ),
    "parts": lambda a, v: (
        (z := a * (1 + 2j) + a.T).real,
        z.imag,
        abs(z),
        z.conj(copy=False),
        z.astype(complex, copy=False),
    ),
    "broadcasts": lambda a, v: (
        a.multiply(v[:, None]),
        a.multiply(sparse.csr_array(v[None])),
        (column := sparse.csr_matrix(v[:, None])).multiply(column.T),
        column.multiply(np.outer(v, v)),
        column.T.multiply(v[:2, None]),
    ),
    "extremes": lambda a, v: extremes(a.tocsr() if a.format == "coo" else a, v),
    "bounds": lambda a, v: (a.maximum(0), a.minimum(v[0] ** 2), a.maximum(np.outer(v, v))),
    "norms": lambda a, v: [
        linalg.norm(a, *how) for how in [(), (1,), (-np.inf,), (None, 0), (3, 1), (np.inf, 1), (0, 0)]
    ],
    "triangular": lambda a, v: (
        linalg.spsolve_triangular(sparse.tril(a, format="csr") * (1 + 1j), v),
        linalg.spsolve_triangular(sparse.triu(a, format="csr"), np.outer(v, v), lower=False, unit_diagonal=True),
    ),
    **{f.__name__: f for f in (assigned, with_diagonals, tidied, indexed, of_one_axis, solved_by_factors, iterated)},
}


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("cls", CLASSES)
@pytest.mark.parametrize("name", FURTHER)
def test_further_operations(name, cls):
    def f(data, v):
        return described(FURTHER[name](cls((data, (np.array(ROWS), np.array(COLUMNS))), shape=(3, 3)), v))

    assert_right(f, DATA, V, wrt=(0, 1))


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("k", [V, V * [1, 0, 1]], ids=["full", "with a zero"])
def test_assembling_entry_by_entry_and_solving_for_a_column(k):
    def f(k):
        a = sparse.csr_array((4, 4))
        a.setdiag(1 + k[0] ** 2)
        for i in range(3):
            a[i, i] += k[i] ** 2
            a[i, i + 1] = a[i, i + 1] - k[i]
        a[3, :2] = k[:2]
        return a.toarray(), linalg.spsolve(a, np.ones((4, 1))) * np.arange(4)

    assert_right(f, k)


def test_ties_in_a_maximum_share_equally():
    def f(m):
        return sparse.csr_array(m).max(axis=1).sum() + 2 * sparse.csr_array(m).min()

    ties = np.array([[0.1, 0.1, 0.1], [-1.0, 2.0, -1.0]])
    assert_same(
        s2sad.value_and_grad(f)(sent(ties)), s2sad.value_and_grad(lambda m: m.max(1).sum() + 2 * m.min())(ties), 0
    )


def test_float32_stays_float32():
    def f(x):
        a = sparse.kronsum(sparse.diags_array(x**2 + 1), sparse.diags_array(x[:1] ** 2)).tocsr()
        b = linalg.spsolve_triangular(a, x) + linalg.splu(a.tocsc()).solve(x)
        return a.power(2).mean() + a.max() + a[0, 0] + a.max(axis=0).sum() + np.sum(b)

    value, gradient = s2sad.value_and_grad(f)(sent(X.astype("f")))
    assert_same((value, gradient), [each.astype("f") for each in s2sad.value_and_grad(f)(X)], 1e-5)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_nothing_is_densified():
    """A dense matrix of this size would take 80 GB."""

    def f(x):
        a = sparse.diags_array([x, x[1:]], offsets=[0, 1], format="csr")
        a.setdiag(x[:2], 5)
        a[7, 9] = x[0]
        b = sparse.kron(np.eye(2), sparse.triu(a.multiply(x)), "csr")[1:, ::2]
        return sparse.hstack([b, b.power(2)]).reshape(-1, 2).mean() + b.max(axis=0).sum() + linalg.norm(a[:, 3:])

    x = 1 + np.random.default_rng(0).random(100_000)
    assert_same(s2sad.value_and_grad(f)(sent(x)), s2sad.value_and_grad(f)(x))


def test_entrywise_work_on_a_matrix_in_order_waits_for_nothing():
    import cupyx.scipy.sparse

    def f(x, a):
        return (abs(a * x[0]).power(2) / x[1]).sin().mean() + np.sum((-a.multiply(x[2])) @ x)

    constant = sparse.csr_array(M)
    x, a = sent(X), cupyx.scipy.sparse.csr_array(constant)
    a.has_canonical_format = True
    with traffic():
        found = s2sad.grad(f)(x, a)
    assert_same(found, s2sad.grad(f)(X, constant))


def test_second_derivatives_of_rearranged_entries():
    def f(x, diagonal, kron):
        return (kron(diagonal(x), diagonal(x**2))[1:, 1:] ** 2).sum()

    def sparse_kron(a, b):
        return sparse.kron(a, b, "csr")

    assert_same(s2sad.hessian(f)(sent(X), sparse.diags_array, sparse_kron), s2sad.hessian(f)(X, np.diag, np.kron))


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
        (lambda x: linalg.eigsh(sparse.diags(x), 1)[0][0], "no derivative rule for the sparse eigsh"),
        (lambda x: sparse.diags(x).sum(out=x[:1]), "the sparse sum with these arguments"),
        (lambda x: sparse.diags(x).maximum(sparse.eye(4)).sum(), "two sparse matrices"),
        (lambda x: sparse.diags(x).tocsr().todia().sum(), "cannot be converted to dia"),
        (lambda x: linalg.splu(sparse.diags(x, format="csc")).U.sum(), "splu's factors"),
        (lambda x: linalg.cg(sparse.diags(x**2), x, maxiter=1)[0].sum(), "did not converge"),
        (lambda x: linalg.minres(sparse.diags(x), x, shift=x[0])[0].sum(), "shift"),
        (lambda x: linalg.qmr(sparse.diags(x), x)[0].sum(), "no derivative rule for the sparse qmr"),
        (lambda x: sparse.diags(x).tocsr().resize(2, 2), "CuPy's csr_matrix has no resize"),
        (keeps_an_iterate, "callback stored"),
        (lambda x: scipy.sparse.lil_matrix((4, 4)), "CuPy has no sparse lil_matrix"),
        (lambda x, a=scipy.sparse.eye(4): np.sum(a @ x), "on the host and on a GPU"),  # noqa: B008
    ],
)
def test_a_refusal_names_the_line(f, cause):
    with pytest.raises(s2sad.DifferentiationError, match=rf"(?s)check_sparse.py:\d+: .*{cause}"):
        s2sad.grad(f)(sent(X))
