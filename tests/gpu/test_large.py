"""Every family of operations on an array of several buffers, at the adapter's own limits.

The array has just over 256 MB, or three of lavapipe's bindings. With `--large-gigabytes 16` it has
more than 2^32 elements, and a sort then needs several times that memory.
"""

import numpy as np
import pytest
from support import assert_close, assert_same, host

import array_api_gpu as xp

PERIOD = 1_000_003
ROW = 1024


def expected(positions):
    return (np.asarray(positions) % PERIOD).astype("int32")


def totals(counts):
    """The sum of the first so many elements."""
    whole, rest = np.divmod(counts, PERIOD)
    return whole * (PERIOD * (PERIOD - 1) // 2) + rest * (rest - 1) // 2


def some(count):
    """A few positions: at the ends, on both sides of each power of two, and in between."""
    powers = 1 << np.arange(10, 40)
    places = np.hstack([0, count - 1, powers - 1, powers, np.arange(5, count, count // 50 + 1)])
    return places[places < count]


def pick(x, positions):
    return x[xp.asarray(positions, device=x.device)]


@pytest.fixture(scope="module")
def large(pytestconfig):
    size = int(pytestconfig.getoption("large_gigabytes") * 2**28) + 3 * ROW
    domain = xp.Domain()
    x = xp.astype(xp.arange(size, device=domain.gpu) % PERIOD, xp.int32)
    xp.evaluate(x)
    yield x
    del x
    domain.release_memory()


def test_elementwise_work_and_reductions(large):
    y, at = large[::-1] - 2 * large, some(large.size)
    xp.evaluate(y)
    assert_same(pick(y, at), expected(large.size - 1 - at) - 2 * expected(at))
    assert int(xp.sum(y)) == -totals(large.size)


def test_views_and_assignment(large):
    assert_same(large[5::100_003], expected(np.arange(5, large.size, 100_003)))
    y, at = xp.asarray(large, copy=True), some(large.size)
    y[1::4096] = -1
    y[xp.asarray(at, device=y.device)] = -2
    assert int(xp.count_nonzero(y < 0)) == np.union1d(np.arange(1, y.size, 4096), at).size
    assert_same(xp.nonzero(y == -2)[0], np.unique(at))


def test_transfers(large):
    data, at = host(large), some(large.size)
    np.testing.assert_array_equal(data[at], expected(at))
    assert bool(xp.all(xp.asarray(data, device=large.device) == large))


def test_a_scan(large):
    at = some(large.size)
    assert_same(pick(xp.cumulative_sum(large, dtype=xp.int32), at), totals(at + 1).astype("int32"))


def test_a_sort(large):
    at = some(large.size)
    counts = large.size // PERIOD + (np.arange(PERIOD) < large.size % PERIOD)
    values = np.searchsorted(np.cumsum(counts), at, side="right").astype("int32")
    assert_same(pick(xp.sort(large), at), values)


def test_a_product(large):
    table, weights = xp.reshape(large, (-1, ROW)), np.arange(ROW, dtype="int32") % 3 - 1
    at = some(len(table))
    product = table @ xp.asarray(weights, device=large.device)
    assert_same(pick(product, at), expected(at[:, None] * ROW + np.arange(ROW)) @ weights)


def test_a_stack_of_transforms(large):
    rows = xp.astype(xp.reshape(large, (-1, 16)) & 7, xp.float32)
    at = some(len(rows))
    assert_close(pick(xp.fft.rfft(rows), at), np.fft.rfft(host(pick(rows, at))), 0, 1e-4)


def test_a_stack_of_factorisations(large):
    stack = xp.astype(xp.reshape(large, (-1, 16, 16)) % 3, xp.float32)
    stack += 40 * xp.eye(16, dtype=xp.float32, device=large.device)
    at = some(len(stack))
    assert_close(pick(xp.linalg.det(stack), at), np.linalg.det(host(pick(stack, at))), 1e-5)


def test_positions_past_32_bits(gpu):
    counter = xp.arange(2**33, device=gpu)
    assert_same(counter[2**32 - 2 : 2**32 + 2] * 2, 2 * np.arange(2**32 - 2, 2**32 + 2))
