"""Arrays of 512 MB, which is four of lavapipe's bindings, and of more than 2^32 elements."""

import numpy as np
import pytest
from support import assert_same

import array_api_gpu as xp

SIZE = 1 << 27


@pytest.fixture(scope="module")
def large():
    domain = xp.Domain()
    x = xp.arange(SIZE, dtype=xp.int32, device=domain.gpu)
    xp.evaluate(x)
    yield x
    del x
    domain.release_memory()


def test_elementwise_work_and_reductions(large):
    y = large[::-1] + large
    xp.evaluate(y)
    assert int(xp.min(y)) == int(xp.max(y)) == SIZE - 1
    assert int(xp.sum(large)) == SIZE * (SIZE - 1) // 2


def test_views_gathers_and_transfers_across_buffers(large):
    places = [0, SIZE // 4 - 1, SIZE // 4, SIZE - 1, SIZE // 2]
    assert_same(large[xp.asarray(places, device=large.device)], np.int32(places))
    assert_same(large[5::100_003], np.arange(5, SIZE, 100_003, dtype="int32"))
    middle = slice(SIZE // 2 - 1000, SIZE // 2 + 1000)
    assert_same(large[middle], np.arange(middle.start, middle.stop, dtype="int32"))


def test_a_scan_and_a_product(large):
    odd = xp.cumulative_sum(large & 1, dtype=xp.int32)
    assert_same(odd[1::1_000_000], np.arange(1, SIZE // 2, 500_000, dtype="int32"))
    del odd
    table = xp.reshape(large, (-1, 1024))
    weights = xp.asarray([-1, 1] * 512, dtype=xp.int32, device=large.device)
    assert_same(table @ weights, np.full(len(table), 512, "int32"))


def test_positions_past_32_bits(gpu):
    counter = xp.arange(2**33, device=gpu)
    assert_same(counter[2**32 - 2 : 2**32 + 2] * 2, 2 * np.arange(2**32 - 2, 2**32 + 2))
