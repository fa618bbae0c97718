"""NumPy's own ufuncs and functions on our arrays, and the names that the main namespace lacks."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.special
from support import assert_close, assert_same, counting, run_script

import array_api_gpu as xp
import array_api_gpu.numpy as gnp

X = np.asarray([[4.0, 1.0, 2.0], [1.0, 5.0, 0.5], [2.0, 0.5, 6.0]])

CALLS = """
    np.exp(x) np.add(x,1) np.float32(2)*x np.float64(2)<x np.maximum(x,[1,2,3]) np.add.reduce(x)
    np.multiply.outer(x[0],x[1]) np.add.reduceat(x,np.array([0,2])) np.concatenate([x,x],1)
    np.where(x>1,x,0) np.nanmean(x,axis=0) np.take(x,np.array([2,0]),axis=1) np.reshape(x,9)
    np.linalg.norm(x) np.zeros_like(x,shape=2) np.ones(3,like=x) np.asarray(X,like=x)
    np.lib.stride_tricks.sliding_window_view(x,2,0) scipy.special.expit(x)
"""


@pytest.mark.parametrize("call", CALLS.split())
def test_numpy_computes_on_the_arrays_device(gpu, call):
    x = xp.asarray(X, device=gpu)  # noqa: F841
    with xp.default_device("cpu"), counting(gpu) as change:
        got = eval(call)
    assert (got.device, change.downloaded_bytes) == (gpu, 0)
    assert_close(got, eval(call, globals(), {"x": X}), rtol=1e-14)


def test_writes(device):
    x = xp.zeros(3, device=device)
    assert np.add(1, 1, out=x) is x
    np.add.at(x, np.asarray([0, 0]), 1)
    np.copyto(x[2:], 7)
    assert x.tolist() == [4, 2, 7]


@pytest.mark.parametrize(
    "call",
    [
        "X+x",
        "x+X",
        "X==x",
        "np.add(x,X)",
        "np.exp(x,out=X.copy())",
        "np.concatenate([x,X])",
        "np.dot(X,x)",
    ],
)
def test_a_numpy_operand_is_refused(gpu, call):
    x = xp.asarray(X, device=gpu)  # noqa: F841
    with counting(gpu) as change, pytest.raises(TypeError, match="numpy.ndarray.*asarray"):
        eval(call)
    assert (change.uploaded_bytes, change.downloaded_bytes) == (0, 0)


def test_nothing_downloads_by_itself(gpu, tmp_path):
    x = xp.asarray(X, device=gpu)
    with counting(gpu) as change:
        for call in (
            lambda: np.save(tmp_path / "x", x),
            lambda: np.array2string(x),
            lambda: np.is_busday(x),
            lambda: scipy.special.struve(0, x),
        ):
            with pytest.raises(TypeError, match=r"gnp\.asnumpy\(x\)"):
                call()
    assert change.downloaded_bytes == 0


READ_BY_NUMPY = """
    np.sort(x) np.argsort(x) np.take(x,[1]) np.reshape(x,9) np.concatenate([x,X]) np.outer(x,x)
    np.clip(x,[0,1,2],3) np.linalg.inv(x) np.ones(2,like=x) np.compress([True],x)
"""


@pytest.mark.parametrize("call", READ_BY_NUMPY.split())
def test_numpy_keeps_the_arrays_that_it_may_read(gpu, call):
    expected = eval(call, globals(), {"x": X})
    results = [eval(call, globals(), {"x": xp.asarray(X, device="cpu")})]
    with xp.allow_implicit_transfers():
        results.append(eval(call, globals(), {"x": xp.asarray(X, device=gpu)}))
    for got in results:
        assert type(got) is np.ndarray
        np.testing.assert_array_equal(got, expected, strict=True)


LOST_WRITES = """
    np.asarray(x).fill(0) np.ravel(x).fill(0) np.reshape(x,9).fill(0) np.atleast_2d(x).fill(0)
    np.asarray(x.T).fill(0) np.asarray(x.flat).fill(0) np.broadcast_arrays(x,x)[0].fill(0)
    scipy.ndimage.gaussian_filter(X,1.0,output=x) scipy.ndimage.shift(x,1,output=x)
"""


@pytest.mark.parametrize("call", LOST_WRITES.split())
def test_an_implicit_download_is_read_only(gpu, call):
    x = xp.asarray(X, device=gpu)
    with xp.allow_implicit_transfers(), pytest.raises((ValueError, TypeError)):
        eval(call)
    assert_same(x, X)


def test_a_download_that_is_asked_for_is_a_writable_copy(device):
    x = xp.asarray(X, device=device, copy=True)
    with xp.allow_implicit_transfers():
        for copy in (np.array(x), np.asarray(x, np.float32), x.get(), gnp.asnumpy(x)):
            copy.fill(0)
    assert_same(x, X)


WRITES = """
    np.take(x+1,[2,0,1],0,x) np.clip(x,[0,1,2],3,out=x) np.nan_to_num(np.negative(x,x),False)
    np.fill_diagonal(x,0) np.copyto(x,7) np.put(x,[1],7) np.cumsum(x,0,out=x) np.dot(x+0,x+0,out=x)
"""


@pytest.mark.parametrize("call", WRITES.split())
def test_numpys_writes_arrive_where_downloads_are_allowed(device, call):
    x, expected = xp.asarray(X, device=device, copy=True), X.copy()
    eval(call, globals(), {"x": expected})
    with xp.allow_implicit_transfers():
        eval(call)
    assert_same(x, expected)


def test_other_overrides_get_their_turn(gpu):
    class Other:
        def __array_ufunc__(self, *args, **options):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

    x = xp.ones(2, device=gpu)
    assert (np.add(x, Other()), np.concatenate([x, Other()])) == ("ufunc", "function")


def test_a_numpy_name_points_to_both_remedies():
    with pytest.raises(AttributeError, match=r"standard's concat, or .*array_api_gpu\.numpy"):
        xp.concatenate  # noqa: B018
    with pytest.raises(AttributeError, match="'nonsense'$"):
        xp.nonsense  # noqa: B018
    assert_same(xp.transpose(xp.asarray(X)), X.T)


def test_the_numpy_namespace_loads_only_when_needed():
    script = "import sys, array_api_gpu as xp; hasattr(xp, 'vstack'); print(*sys.modules)"
    assert "array_api_gpu.numpy" not in run_script(script)
