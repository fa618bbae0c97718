"""`scipy.spatial.distance` against SciPy."""

import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.spatial.distance as theirs
from support import assert_close, assert_same, counting, host

import array_api_gpu as xp
from array_api_gpu.scipy.spatial import _metrics
from array_api_gpu.scipy.spatial.distance import cdist, pdist, squareform

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_gradients

METRICS = list(_metrics.METRICS)
TILED = "euclidean", "sqeuclidean", "cityblock"


def points(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def on(device, *arrays):
    return [xp.asarray(x, device=device) for x in arrays]


def options_of(metric, k):
    own = {"w": np.arange(k) / 2, "V": 1 + points(k), "VI": np.eye(k) + points(k, k) / k, "p": 3}
    return {key: own[key] for key in _metrics.METRICS[metric][1]}


@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
@pytest.mark.parametrize("metric", METRICS)
def test_every_metric(metric):
    a, b = points(20, 8)[:, ::2], points(4, 17, seed=1).T
    integers = (4 * a).astype(int), (4 * b).astype(int)
    for u, v in (a, b), (a[:7], b[:1]), integers:
        for options in {}, options_of(metric, 4):
            x, y = on("cpu", u, v)
            expected = theirs.cdist(u, v, metric, **options)
            assert_close(cdist(x, y, metric, **options), expected, 1e-10, 1e-14)
            expected = theirs.pdist(u, metric, **options)
            assert_close(pdist(x, metric, **options), expected, 1e-10, 1e-14)
    x, y = on("cpu", a, b)
    assert cdist(x[:0], y, metric).shape == (0, 17) and cdist(x, y[:0], metric).shape == (20, 0)
    assert pdist(x[:1], metric, **options).shape == (0,)
    assert pdist(xp.astype(x, xp.float32), metric, **options).dtype == xp.float32


@pytest.mark.parametrize("metric", METRICS)
def test_nan_reaches_only_its_own_pairs(metric):
    a, options = points(17, 3), options_of(metric, 3)
    a[2, 1] = np.nan
    expected = theirs.pdist(a, metric, **options)
    if metric == "chebyshev":  # SciPy skips NaN here
        expected[np.isnan(theirs.pdist(a))] = np.nan
    assert_close(pdist(*on("cpu", a), metric, **options), expected, 1e-10, 1e-14)


@pytest.mark.portable
@pytest.mark.numeric
@pytest.mark.parametrize(
    ("metric", "dtype"), [("euclidean", "float32"), ("cityblock", "float64")], ids=str
)
def test_tiles_keep_the_digits_of_near_points(gpu, metric, dtype):
    a, b = (1000 + points(70, 22) / 100).astype(dtype), (1000 + points(11, 131) / 100).astype(dtype)
    a[3, 2] = np.nan
    x, y = on(gpu, a, b)
    with counting(gpu) as counts:
        found = cdist(x[::-1, ::2], y.T, metric)
        xp.evaluate(found)
    assert counts.dispatches == 1
    expected = theirs.cdist(a[::-1, ::2], b.T, metric).astype(dtype)
    assert_close(found, expected, 8 * np.finfo(dtype).eps)


def test_a_batch_of_condensed_matrices_in_kernels(gpu):
    a = points(2, 19, 3).astype("float32")
    (x,) = on(gpu, a)
    expected = np.stack([theirs.pdist(each) for each in a]).astype("float32")
    assert_close(xp.vmap(pdist)(x), expected, 1e-5)


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis"])
def test_the_host_holds_no_array_of_all_differences(metric):
    a = points(200, 100)
    (x,), options = on("cpu", a), options_of(metric, 100)
    tracemalloc.start()
    total, _ = xp.value_and_grad(lambda x: xp.sum(cdist(x, x, metric, **options)))(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(a) * a.nbytes
    few = cdist(x, x, metric, **options)
    assert_close(few[::40], theirs.cdist(a[::40], a, metric, **options), 1e-10)
    assert_close(total, host(few).sum(), 1e-10)


@pytest.mark.parametrize("metric", sorted(set(METRICS) - {"hamming", "jaccard"}))
def test_gradients(metric):
    n, options = 16 if metric in TILED else 5, {"p": 3} if metric == "minkowski" else {}
    a, b = points(n, 3), points(n + 1, 3, seed=1)
    check_gradients(lambda a, b: cdist(a, b, metric, **options), a, b, device="cpu", tolerance=1e-5)
    gradient = xp.grad(lambda x: xp.sum(cdist(x, x, metric, **options)))(*on("cpu", a))
    assert np.isfinite(host(gradient)).all()


@pytest.mark.parametrize("n", [1, 2, 3, 300])
def test_squareform(n):
    vector = np.arange(1, n * (n - 1) // 2 + 1, dtype="int32")
    matrix = squareform(*on("cpu", vector))
    assert_same(matrix, theirs.squareform(vector))
    assert_same(squareform(matrix), vector)


def test_bad_arguments():
    x, square = on("cpu", points(3, 2), points(2, 2))
    for error, match, call in [
        (ValueError, "cdist: points must be rows", lambda: cdist(x, x.T)),
        (ValueError, "unknown metric", lambda: pdist(x, "near")),
        (ValueError, "negative", lambda: pdist(x, w=[1, -1])),
        (ValueError, "w must have shape", lambda: pdist(x, w=[1])),
        (ValueError, "p must be", lambda: pdist(x, "minkowski", p=0)),
        (ValueError, "singular", lambda: pdist(square, "mahalanobis")),
        (ValueError, "out must have shape", lambda: pdist(x, out=square)),
        (TypeError, "no argument 'p'", lambda: pdist(x, p=1)),
        (TypeError, "complex", lambda: pdist(1j * x)),
        (NotImplementedError, "yule", lambda: pdist(x, "yule")),
        (ValueError, "symmetric", lambda: squareform(square)),
        (ValueError, "diagonal", lambda: squareform(square + square.T)),
        (ValueError, "elements", lambda: squareform(x[0])),
        (ValueError, "a vector", lambda: squareform(square, "tomatrix")),
    ]:
        with pytest.raises(error, match=match):
            call()
