"""Sparse matrices and their solvers, against finite differences in both modes."""

import numpy as np
import pytest
from checking import assert_right, real
from scipy import sparse
from scipy.sparse import linalg

import s2sad

ROWS, COLUMNS = np.array([0, 0, 1, 2, 2, 0, 1]), np.array([2, 0, 1, 2, 0, 2, 0])
DATA, V, DENSE = real(7) + 3 * (ROWS == COLUMNS), real(3), real(3, 3)
CONSTANT = sparse.csr_array((real(7, seed=1), (ROWS, COLUMNS)))
FORMATS = ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")


def matrix(data, cls=sparse.csr_array):
    return cls((data, (ROWS, COLUMNS)), shape=(3, 3))


def dense(result):
    return result.toarray() if sparse.issparse(result) else np.asarray(result)


OPERATIONS = {
    "vector": lambda a, v: a @ v + v @ a + a.dot(v),
    "columns": lambda a, v: a @ np.outer(v, V) + np.outer(v, V) @ a,
    "constant": lambda a, v: (CONSTANT @ a - a @ CONSTANT) @ (CONSTANT @ v + v @ CONSTANT),
    "star": lambda a, v: a * a * v[0],
    "scale": lambda a, v: -(v[0] * a) / v[1] + a.T * 2,
    "dense_sum": lambda a, v: dense(a + np.outer(v, v)) * dense(np.outer(v, V) - a),
    "multiply": lambda a, v: a.multiply(v) + a.multiply(v[:, None]) + a.multiply(a.T) + a.multiply(v[0]),
    "totals": lambda a, v: dense(a.sum(axis=0)).ravel() * dense(a.mean(1)).ravel() + a.sum() + a.mean() + a.trace(),
    "index": lambda a, v: dense(a[1:, [0, 2]]) * a[0, 2] + dense(a[[0, 0], :2]),
    "stack": lambda a, v: sparse.bmat([[a, None], [CONSTANT, sparse.diags(v)]]) + sparse.block_diag([a, a.T]),
    "rows": lambda a, v: sparse.hstack([a, CONSTANT]).T + sparse.vstack([a, sparse.diags_array(v)]),
    "triangles": lambda a, v: sparse.tril(a) - 2 * sparse.triu(a, 1) + sparse.spdiags(np.outer(V, v), [-1, 0, 2], 3, 3),
    "kron": lambda a, v: sparse.kron(a, sparse.diags(v)) + sparse.kronsum(a, CONSTANT),
    "entrywise": lambda a, v: abs(-a).sqrt() + a.power(2) + a.sin() + a.conj().real,
    "ufuncs": lambda a, v: np.abs(a - CONSTANT) + np.tanh(a) + np.conj(np.negative(a * 1j)),
    "reshape": lambda a, v: a.reshape((1, 9), order="F").astype(complex).copy(),
    "from_dense": lambda a, v: sparse.csc_array(np.outer(v, V)) @ sparse.coo_matrix(a),
    "norm": lambda a, v: linalg.norm(a) + (a**2).sum(),
    "norms": lambda a, v: linalg.norm(a - CONSTANT, 1) * linalg.norm(a, axis=0) + linalg.norm(-a, np.inf, 1),
    "data": lambda a, v: a.data * v[0],
    "spsolve": lambda a, v: linalg.spsolve(a, v) + linalg.spsolve(CONSTANT, v) + linalg.spsolve(a * 1j + CONSTANT, V),
    "triangular": lambda a, v: linalg.spsolve_triangular(sparse.tril(a, format="csr"), v, unit_diagonal=True),
    "iterative": lambda a, v: linalg.gmres(a, v, rtol=1e-14)[0] + linalg.cg(a.T @ a, v, rtol=1e-14)[0],
    "factors": lambda a, v: linalg.splu(a.tocsc()).solve(v, "T") + linalg.factorized(a.tocsc())(v),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("cls", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name, cls):
    operation = OPERATIONS[name]
    assert_right(lambda data, v: dense(operation(matrix(data, cls), v)), DATA, V, wrt=(0, 1))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("data", [DATA, DATA * [1, 1, 0, 1, 0, 1, 1]], ids=["full", "zeros"])
def test_format(format, data):
    def function(data):
        a = matrix(data, sparse.coo_array).asformat(format)
        return a @ V, dense(a.T @ a + a), a.diagonal(), dense((2 * a).tocsc())

    assert_right(function, data)


@pytest.mark.parametrize("cls", [sparse.lil_matrix, sparse.dok_array, sparse.csr_array])
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_assembly(cls):
    def function(k):
        a = cls((4, 4))
        for i in range(3):
            a[i, i] += k[i]
            a[i + 1, i + 1] += k[i]
            a[i, i + 1] = a[i, i + 1] - k[i]
        a[0, :] = 0
        a[0, 0] = 1.0
        a[3, :2] = k[:2]
        a.setdiag(k[1:] * 2, 2)
        a *= 1 + k[0]
        return a.toarray(), a.tocsr() @ np.arange(4.0)

    assert_right(function, V)
    assert_right(function, V * [1, 0, 1])


def test_entries_that_cancel_keep_their_derivative():
    assert_right(lambda data: (matrix(data) - matrix(DATA)) @ V, DATA)
    assert_right(lambda d: sparse.csr_matrix(d) @ V, np.triu(DENSE))
    assert_right(lambda s: linalg.spsolve(sparse.eye(3, format="csc") + s * CONSTANT, V), 0.0)


def test_sorting_in_place_is_followed():
    def function(data):
        a = sparse.csr_array((data * 1, [2, 0, 0, 1, 2, 1, 0], [0, 3, 4, 7]))
        return linalg.spsolve(a, V), a @ V, a.data

    assert_right(function, DATA)
    assert_right(function, np.ones(7))


def test_data_is_shared():
    def function(data):
        a = matrix(data)
        b = a.T
        a.data *= a.data
        return b @ V

    assert_right(function, DATA)


def test_float32():
    assert_right(lambda data, v: matrix(data) @ v, DATA.astype("f"), V.astype("f"), wrt=(0, 1))


def test_a_large_system_stays_sparse():
    def energy(k):
        stiffness = sparse.diags([-k[1:-1], k[:-1] + k[1:] + 1, -k[1:-1]], [-1, 0, 1], format="csc")
        return linalg.spsolve(stiffness, np.ones(len(k) - 1)).sum()

    gradient = s2sad.grad(energy)(np.ones(200_001))
    np.testing.assert_allclose(gradient[0], -(((5**0.5 - 1) / 2) ** 2))


def test_a_comparison_that_sorts_its_operand():
    def function(data):
        a = sparse.csr_array((data * 1, [2, 0, 1, 1, 2, 1, 0], [0, 3, 4, 7]))
        return (a > 1).sum() * (a @ V)

    assert_right(function, DATA)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda data: np.exp((matrix(data) - matrix(DATA)).data).sum(), "storage"),
        (lambda data: (matrix(data) - matrix(DATA)).nnz * data[0], "storage"),
        (lambda data: matrix(data).toarray(out=np.zeros((3, 3))).sum(), "out"),
        (lambda data: linalg.norm(matrix(data), 2), "spectral"),
        (lambda data: linalg.eigsh(matrix(data), 1)[0][0], "eigsh"),
        (lambda data: linalg.splu(matrix(data).tocsc()).U.sum(), "factors"),
    ],
)
def test_refused(function, reason):
    with pytest.raises(s2sad.DifferentiationError, match=reason):
        s2sad.grad(function)(DATA)
