"""The `_matrix` classes, and stacks, against SciPy's."""

import pickle

import numpy as np
import pytest
import scipy.sparse as reference
from support import assert_close, host

import array_api_gpu as xp
from array_api_gpu.scipy import sparse

FORMATS = ["csr", "csc", "coo"]
DENSE = np.array([[1.0, 0, 2, 0], [0, 0, -3, 4], [5, 0, 0, 0], [0, 6, -2, 7]])


def check(expression, format, device="cpu", dense=DENSE):
    def evaluate(module, asarray):
        x = asarray(dense)
        matrix, array = (getattr(module, f"{format}_{kind}") for kind in ("matrix", "array"))
        return eval(expression, {"s": module, "x": x, "A": matrix(x), "B": array(x.T), "np": np})

    ours = evaluate(sparse, lambda x: xp.asarray(x, device=device))
    expected = evaluate(reference, np.asarray)
    assert sparse.issparse(ours) == reference.issparse(expected)
    if reference.issparse(expected):
        assert sparse.isspmatrix(ours) == reference.isspmatrix(expected)
        assert type(ours.to_scipy()).__name__ == type(ours).__name__
        ours, expected = ours.toarray(), expected.toarray()
    assert_close(ours, np.asarray(expected), 1e-14)
    assert ours.shape == np.shape(expected)


EXPRESSIONS = """
A * A | A * B | B * A | A * x | x * A | A * x[0] | x[0] * A | 2 * A | A * 2.5 | A / 2 | A @ B
B @ A | s.csr_matrix(A ** 0) | A ** 1 | A ** 5 | A.power(2) | A.multiply(A) | A.multiply(x)
A.dot(x[0])
A + B | B - A | A + x | -A.T | A.getH() | A.tocsc().tocoo() | A.astype("float32") | A.diagonal()
A.sum() | A.sum(0) | A.sum(axis=-1) | A.mean(0) | A.mean(1) | A.getrow(-1) | A.getcol(2)
A.tocsr()[1] | A.tocsc()[-1, 1:] | A.tocsr()[:, np.int64(2)] | A.tocsr()[1, 2] | A.tocsr()[1:3]
A.tocsr()[1, [0, 2]] | A.tocsc()[[3, 0], 2] | A.tocsr()[[0, 1], [2, 3]] | A.tocsr()[..., 1]
s.kron(A, A) | s.kron(A, B) | s.kron(x, A) | s.hstack([A, A]) | s.hstack([A, B, x[:, :1]])
s.vstack([A, A.T, 2 * A]) | s.vstack([B, A], dtype="float32") | s.vstack([A.astype("int8"), A])
s.vstack([A.tocsr()[:0], A]) | s.csr_array(A) * A | s.csc_matrix(B) * B
"""


@pytest.mark.parametrize("format", FORMATS)
def test_expressions(format):
    for expression in EXPRESSIONS.strip().replace("\n", " | ").split(" | "):
        check(expression, format)


def test_on_a_gpu(gpu):
    for expression in ("A * x[0]", "A.sum(1)", "s.vstack([A, A])"):
        check(expression, "csr", gpu)


@pytest.mark.parametrize("dense", [DENSE.astype("int32"), np.where(DENSE == 4, np.nan, DENSE)])
def test_integers_and_nan(dense):
    for expression in ("A * A", "A ** 3", "A.mean(0)", "s.hstack([A, A])"):
        check(expression, "csr", dense=dense)


@pytest.mark.parametrize("format", FORMATS)
def test_classes_and_formats(format):
    A = getattr(sparse, f"{format}_matrix")(DENSE, device="cpu")
    assert isinstance(A, sparse.spmatrix) and not isinstance(A, sparse.sparray)
    assert [getattr(sparse, f"isspmatrix_{f}")(A) for f in FORMATS] == [
        f == format for f in FORMATS
    ]
    assert type(pickle.loads(pickle.dumps(A))) is type(A)
    assert host(A.getnnz(axis=0)).tolist() == [2, 1, 3, 2] and A.getnnz() == 8
    assert sparse.hstack([A, A]).format == sparse.vstack([A, A]).format == format
    assert sparse.vstack([A.tocsr(), A.tocsc()]).format == "coo"
    assert_close(sparse.linalg.aslinearoperator(A) @ xp.ones(4, device="cpu"), DENSE.sum(1), 1e-14)


def test_constructors():
    for name, arguments in [
        ("diags", ([1.0, -2.0, 1.0], [-1, 0, 2], (4, 5))),
        ("diags", ([1.0, 2.0, 3.0], 1, None, "csc")),
        ("eye", (3, 5, 1, "int32")),
        ("identity", (3, "complex64", "coo")),
        ("random", (5, 7, 0.4, "csr", "float32", 3)),
    ]:
        ours = getattr(sparse, name)(*arguments, device="cpu")
        assert sparse.isspmatrix(ours)
        expected = getattr(reference, name)(*arguments).toarray()
        np.testing.assert_array_equal(host(ours.toarray()), expected, strict=True)


def test_derivatives_reach_entries_that_are_not_stored():
    weights = xp.reshape(xp.arange(32.0, device="cpu"), (4, 8))

    def total(x):
        A = sparse.csr_matrix(sparse.csc_array(x))
        return (sparse.hstack([A * A, A]).toarray() * weights).sum() + A.sum(0)[0, 1]

    def dense_total(x):
        return (xp.concat([x @ x, x], axis=1) * weights).sum() + x[:, 1].sum()

    x = xp.asarray(DENSE, device="cpu")
    assert_close(xp.grad(total)(x), host(xp.grad(dense_total)(x)), 1e-14)


def test_errors():
    A = sparse.csr_matrix(DENSE, device="cpu")
    for error, match, call in [
        (TypeError, "square", lambda: A[:2] ** 2),
        (ValueError, "whole exponent", lambda: A**-1),
        (ValueError, "whole exponent", lambda: A**0.5),
        (ValueError, "matmul", lambda: A * A[:2]),
        (ValueError, "hstack: shapes", lambda: sparse.hstack([A, A[:2]])),
        (ValueError, "vstack: needs", lambda: sparse.vstack([])),
        (NotImplementedError, "dia_matrix", lambda: sparse.dia_matrix(DENSE)),
        (IndexError, "out of", lambda: A[4]),
    ]:
        with pytest.raises(error, match=match):
            call()
