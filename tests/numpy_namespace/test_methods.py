"""NumPy's keywords, methods and attributes of an array."""

import pickle

import numpy as np
import pytest
from support import assert_close, assert_same, counting

import array_api_gpu as xp

X = np.asarray([[4, 1, 2], [7, 5, 0]], "float32")

EXPRESSIONS = """
    x.sum(0,initial=1) x.max(1,where=x>4,initial=0) x.mean(where=x>1) x.all(0,where=x>0)
    x.std(1,where=x>0) x.sum(0,out=x[0]) x.cumsum(1,out=x) x.clip([1,2,3],5,out=x)
    x.reshape(3,2,order='F') x.ravel('F') x.T.ravel('K') x.T.flatten('A') x.trace(dtype='f8')
    x.astype('f8','C','safe') x.T.astype('i2',order='C') x.argsort(kind='stable') x.dot([1,2,3])
    x.take([7,-9],mode='wrap') x.take([1],1,out=x[:,:1]) x.compress([True,False,True],1)
    (x>2).astype(int).choose([x,-x]) x.argpartition(1)[:,1] x.flat[1:5] x.T.flat[[1,4]]
    x.flat.copy() x.byteswap().view('u4') (x+1j).byteswap().view('u4') x[1].searchsorted([9])
    x+[1,2,3] [1,2,3]-x x==(4,5,6) [[1,2]]@x x**range(3)
"""
STATEMENTS = [
    "x.put([0, 5], [8, 9])",
    "x.partition(1)",
    "x.sort(0, kind='mergesort')",
    "x.flat = [1, 2]",
    "x.T.flat[::2] = 9",
    "x.flat[[0, 1, 4]] = x[1, :2] + 1",
    "x.flat[3] = 1",
    "x *= [1, 2, 3]",
    "x.byteswap(True).byteswap(inplace=True)",
]


@pytest.mark.parametrize("expression", EXPRESSIONS.split())
def test_expressions(device, expression):
    got = eval(expression, {"x": xp.asarray(X, device=device, copy=True)})
    assert_close(got, eval(expression, {"x": X.copy()}), rtol=1e-6)


@pytest.mark.parametrize("statement", STATEMENTS)
def test_statements(device, statement):
    x, expected = xp.asarray(X, device=device, copy=True), X.copy()
    exec(statement, {"x": x})
    exec(statement, {"x": expected})
    assert_same(x, expected)


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("x.astype('i4', casting='safe')", TypeError),
        ("x.ravel('Z')", ValueError),
        ("x.sort(order='name')", ValueError),
        ("x.sum(0, out=np.ones(3))", TypeError),
        ("x.sum(wear=True)", TypeError),
        ("x + ['a']", TypeError),
        ("x.flags['Z']", KeyError),
    ],
)
def test_bad_arguments(expression, error):
    with pytest.raises(error):
        eval(expression, {"x": xp.asarray(X, device="cpu"), "np": np})


def test_flags(device):
    x = xp.asarray(X, device=device)
    for view in ("x", "x.T", "x[:, ::2]", "x[0]", "x[:0]", "np.broadcast_to(x, (2, 2, 3))"):
        ours, theirs = (eval(view, {"x": y, "np": module}) for y, module in ((x, xp), (X, np)))
        for flag in ("C", "F_CONTIGUOUS", "W"):
            assert ours.flags[flag] == theirs.flags[flag], (view, flag)


def test_a_list_times_a_count_is_repeated(device):
    assert [0] * xp.asarray(2, device=device) == [0, 0]


def test_get_is_one_counted_download(gpu):
    x = xp.asarray(X, device=gpu)
    with counting(gpu) as change:
        values = x.T.get()
    np.testing.assert_array_equal(values, X.T, strict=True)
    assert change.downloaded_bytes == X.nbytes
    assert not np.shares_memory(xp.asarray(X, device="cpu").get(), X)


def test_files(device, tmp_path):
    x, path = xp.asarray(X, device=device), tmp_path / "x"
    x.T.tofile(path)
    assert path.read_bytes() == X.T.tobytes()
    x.dump(path)
    assert_same(pickle.loads(path.read_bytes()), X)


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_extremes_of_complex_numbers(device, name):
    a = np.array([[1 + 2j, 1 + 3j, 5j], [1 + 1j, -2, 4j]])
    for axis in None, 0, 1:
        got = getattr(xp.asarray(a, device=device), name)(axis, keepdims=True)
        assert got.tolist() == getattr(a, name)(axis, keepdims=True).tolist()
