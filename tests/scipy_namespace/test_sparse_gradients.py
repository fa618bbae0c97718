"""Derivatives through sparse arrays, against those of the same work on dense ones."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_close, host, sample

import array_api_gpu as xp
from array_api_gpu.scipy import sparse

ROW, COL = [0, 3, 3, 1, 0, 3, 4], [2, 0, 4, 1, 2, 1, 4]  # one repeat, and an empty row
CALLS = {
    "vector": lambda A, x: A @ x[:, 0],
    "matrix": lambda A, x: A @ x,
    "transpose": lambda A, x: x.T @ A,
    "sparse product": lambda A, x: (A @ A.T) @ x,
    "cancelled sum": lambda A, x: (A + A.T * x[0, 0] - A) @ x,
    "elementwise": lambda A, x: (A * A.T * x[:, 1]).sum(axis=0),
    "parts": lambda A, x: A[1:4] @ x + A.diagonal()[:2],
}


def as_sparse(data):
    return sparse.csr_array((data, (ROW, COL)))


def as_dense(data):
    places = np.eye(25)[np.ravel_multi_index((ROW, COL), (5, 5))]
    return (data @ xp.asarray(places, device=data.device)).reshape(5, 5)


def check(device, rng, call, dtype):
    inputs = [xp.asarray(sample(rng, shape, dtype), device=device) for shape in (7, (5, 2))]

    def gradients(make):
        return xp.grad(lambda data, x: xp.sum(abs(call(make(data), x) + 1) ** 2), argnums=(0, 1))

    expected = gradients(as_dense)(*[x.to_device("cpu") for x in inputs])
    for found, wanted in zip(gradients(as_sparse)(*inputs), expected):
        assert_close(found, host(wanted), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", CALLS)
def test_gradients(rng, name, dtype):
    check("cpu", rng, CALLS[name], dtype)


def test_gradients_in_kernels(gpu, rng):
    check(gpu, rng, CALLS["vector"], "float64")


def test_an_entry_that_is_zero_has_a_derivative():
    def total(diagonal):
        return (sparse.diags_array(diagonal) + sparse.eye_array(2, device="cpu")).sum()

    assert_close(xp.grad(total)(xp.asarray([0.0, -1.0], device="cpu")), [1.0, 1.0], rtol=0)


@pytest.mark.parametrize("name", ["cg", "bicgstab", "gmres", "minres", "lsqr", "eigsh", "svds"])
def test_solvers_raise(name):
    solve, v = getattr(sparse.linalg, name), xp.asarray([1.0, 2, 3], device="cpu")
    calls = [lambda x: solve(sparse.diags_array(x), 1)[1]]
    if name not in ("eigsh", "svds"):
        A = sparse.diags_array(v)
        calls = [
            lambda x: solve(sparse.diags_array(x), v.copy())[0],
            lambda x: solve(A, x)[0],
            lambda x: solve(A, x - xp.stop_gradient(x))[0],
        ]
    for call in calls:
        with pytest.raises(NotImplementedError, match=name):
            xp.grad(lambda x, call=call: call(x).sum())(v.copy())


def scaled_in_place(A, x):
    other = A.T
    A *= x[0, 0]
    return other @ x


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("fill", [0.0, 1.0])
def test_zeros_of_a_dense_matrix_have_derivatives(rng, format, fill):
    a, x = (xp.asarray(sample(rng, shape, "float64"), device="cpu") for shape in ((5, 5), (5, 2)))
    a *= fill * (a > 0)
    calls = [
        *CALLS.values(),
        lambda A, x: (1j * -A / 2).conj().imag.astype("complex128").copy().mean(axis=1),
        lambda A, x: (A**2 - A).trace() + A[1, 2],
        lambda A, x: x[:, 0] - A,
        scaled_in_place,
    ]
    for call in calls:

        def total(a, x, make, call=call):
            return xp.sum(abs(call(make(a), x) + 1) ** 2)

        make = getattr(sparse, f"{format}_array")
        value, found = xp.value_and_grad(total, argnums=(0, 1))(a, x, make)
        assert value == total(a, x, make)
        for pair in zip(found, xp.grad(total, argnums=(0, 1))(a, x, xp.Array.copy)):
            assert_close(pair[0], host(pair[1]), rtol=1e-12, atol=1e-12)


def test_dropped_zeros_have_second_derivatives(device):
    def total(v):
        A = sparse.csr_array((v, ([0, 1], [0, 1])))
        A.eliminate_zeros()
        return sparse.kron(sparse.csc_array(A), A).sum()

    v = xp.asarray([0.0, 3.0], device=device)
    assert_close(xp.grad(total)(v), [6.0, 6.0], rtol=0)
    assert_close(xp.hessian(total)(v), np.full((2, 2), 2.0), rtol=0)


def test_what_would_lose_a_dropped_zero_raises():
    zeros, b = xp.zeros((2, 2), device="cpu"), xp.ones(2, device="cpu")
    with pytest.raises(TypeError, match="zero and not stored"):
        xp.grad(lambda a: sparse.csr_array(a).data.sum())(zeros)
    with pytest.raises(NotImplementedError, match="cg"):
        xp.grad(lambda a: sparse.linalg.cg(sparse.csr_array(a), b)[0].sum())(zeros)
    with pytest.raises(NotImplementedError, match="lsqr"):
        xp.grad(lambda b: sparse.linalg.lsqr(zeros, b)[3] * b.sum())(b)


def test_patterns_are_the_same_under_grad():
    def look(data):
        A = sparse.csr_array((data, ([0, 1, 2], [0, 1, 2])))
        B = A.copy()
        B.eliminate_zeros()
        return A.nonzero()[0].tolist(), (A != A).nnz, (A - A).nnz, (A @ A).nnz, B.nnz

    data, seen = xp.asarray([1.0, 0, 2], device="cpu"), []

    def total(x):
        with ThreadPoolExecutor(1) as pool:
            seen.extend([look(x), look(data), pool.submit(look, data).result()])
        return x.sum()

    xp.grad(total)(data.copy())
    assert seen == [([0, 2], 0, 0, 2, 2)] * 3


@pytest.mark.parametrize("name", ["cg", "gmres", "lsqr"])
def test_solvers_raise_from_a_loop_on_the_device(gpu, name):
    v = xp.arange(1.0, 9, device=gpu)

    def solve(entries):
        return getattr(sparse.linalg, name)(sparse.diags_array(entries), xp.ones_like(v))[0]

    with pytest.raises(NotImplementedError, match=name):
        xp.grad(lambda x: solve(x).sum())(v)
    found = xp.grad(lambda x: (x * solve(xp.stop_gradient(x))).sum())(v)
    assert_close(found, 1 / np.arange(1.0, 9), rtol=1e-3)
