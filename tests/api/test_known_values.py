"""The elements of a small array from the host cost no wait and no launch until it is written."""

import itertools
import operator

import numpy as np
import pytest
from support import assert_same, counting, host

import array_api_gpu as xp
import array_api_gpu.numpy as xnp


def unknown(x):
    """An equal array whose values only the device has."""
    return xp.asarray(x, copy=True)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float16", "float32", "float64"])
def test_an_element_is_read_without_a_wait_or_a_launch(gpu, dtype):
    data = np.arange(12).reshape(3, 4).astype(dtype)
    x = xp.asarray(data, device=gpu)
    data[...] = 0
    xp.synchronize()
    with counting(gpu) as change:
        assert [int(each) for each in x.T[::-1][1]] == [2, 6, 10]
        assert (float(x[1, 2]), x[2, 3].item(), bool(x[0, 0])) == (6.0, 11, False)
        assert x[0, 1].dtype == dtype
    assert (change.host_syncs, change.dispatches, change.downloaded_bytes) == (0, 0, 0)
    with counting(gpu) as change:
        x.tolist()
    assert change.downloaded_bytes == x.nbytes


@pytest.mark.parametrize("bounds", [(1,), (5,), (2, 9, 3), (4, -4, -2)])
@pytest.mark.parametrize("arange", [xp.arange, xnp.arange])
def test_a_short_range_is_known(gpu, bounds, arange):
    for _ in range(5):  # the later calls are compiled
        with counting(gpu) as change:
            assert [int(each) for each in arange(*bounds, device=gpu)] == [*range(*bounds)]
        assert change.host_syncs == 0


def _assign_one(x):
    x[1] = 7


WRITES = {
    "an element": _assign_one,
    "a view": lambda x: x[::-1].fill(7),
    "in place": lambda x: operator.iadd(x, 5),
    "a mask": lambda x: operator.setitem(x, x == 2, 7),
    "indices": lambda x: operator.setitem(x, [1], 7),
    "a known index": lambda x: operator.setitem(x, x[0], 7),
    "other bytes": lambda x: operator.setitem(x.view(xp.uint8), 8, 7),
    "an upload": lambda x: x.copy_from([7, 7, 7]),
    "out": lambda x: xnp.add(x, 5, out=x),
    "at": lambda x: xnp.add.at(x, [1], 5),
    "jit": xp.jit(_assign_one),
    "a captured array": lambda x: xp.jit(lambda: _assign_one(x))(),
}


@pytest.mark.parametrize("write", WRITES)
def test_every_write_is_seen(gpu, write):
    for _ in range(3):  # the later calls take the recorder's short path
        x = xp.asarray([1, 2, 3], device=gpu)
        before = x[1]
        WRITES[write](x)
        assert (int(x[1]), int(before), int(before + 0)) == (7, 2, 2)


def test_an_element_is_a_copy_that_can_be_written(gpu):
    x = xp.asarray([1.0, 2.0], device=gpu)
    element = x[1]
    element[...] = 5
    assert (float(element), float(x[1]), x.tolist()) == (5, 2, [1, 2])


def test_other_views_of_the_bytes_are_read_from_the_device(gpu):
    data = np.array([0x7FA00001, 0x80000000, 1], np.uint32)
    x = xp.asarray(data.view(np.float32), device=gpu)
    assert [int(x.view(xp.uint32)[n]) for n in range(3)] == data.tolist()
    for n in range(3):
        assert int(x[n].view(xp.uint32)) == int(unknown(x)[n].view(xp.uint32))


def test_a_trace_reads_the_element_at_each_call(gpu):
    shifts, x = xp.asarray([1, 2], device=gpu), xp.arange(5, device=gpu)
    step = xp.jit(lambda x, k: xp.roll(x, shifts[0]) * k + x[shifts[0]])
    for shift, k in (1, 0), (3, 1), (4, 0):
        if shift > 1:
            shifts[0] = shift
        expected = np.roll(np.arange(5), shift) * (k + 5) + shift
        assert_same(step(x, xp.asarray([5, 6], device=gpu)[k]), expected)
    with pytest.raises(TypeError):
        xp.jit(lambda n: x[: int(n[0])])(xp.asarray([2], device=gpu))


def test_a_gradient_reaches_an_element(gpu):
    w, x = xp.asarray([2.0, 3.0], device=gpu), xp.ones(4, device=gpu)
    assert xp.grad(lambda w: xp.sum(w[1] * x))(w).tolist() == [0, 4]
    assert float(xp.grad(lambda w: xp.sum(x * w))(w[0])) == 4


@pytest.mark.parametrize("dtypes", [*itertools.product(["int8", "int64", "float32"], repeat=2)])
def test_a_factor_gives_the_same_dtype_and_bits(gpu, dtypes):
    x = xp.asarray(np.array([-7, 3, 100], dtypes[0]), device=gpu)
    factors = xp.asarray(np.array([3.3], dtypes[1]), device=gpu)
    known, other = factors[0], unknown(factors)[0]
    for op in operator.mul, operator.truediv, operator.mod:
        assert_same(op(x, known), host(op(x, other)))
        assert_same(op(known, x), host(op(other, x)))


def test_a_known_index_gives_a_row_major_copy_and_the_same_errors(gpu):
    x, indices = xp.reshape(xp.arange(24.0, device=gpu), (2, 3, 4)).T, xp.asarray([-1, 9])
    got, expected = x[:, indices[0]], x[:, unknown(indices)[0]]
    assert_same(got, host(expected))
    assert got.strides == expected.strides and got.allocation_id != x.allocation_id
    with pytest.raises(IndexError, match="9 is out of bounds"):
        x[:, indices[1]]
    with pytest.raises(IndexError, match="9 is out of bounds"):
        x[:, indices[1]] = 0


def test_the_positions_of_a_mask_follow_its_writes(gpu):
    x, mask = xp.reshape(xp.arange(8, device=gpu), (4, 2)), xp.arange(4, device=gpu) > 2
    assert x[mask, :].tolist() == x[mask, :].tolist() == [[6, 7]]
    assert x[mask[::-1], :].tolist() == [[0, 1]]
    mask[1] = True
    assert x[mask[::-1], :].tolist() == [[0, 1], [4, 5]]


def test_a_loop_over_small_tables_never_waits(gpu):
    def steps(lib):
        f = lib.arange(90.0).reshape(5, 6, 3)
        numbers, shifts, weights = lib.arange(3), lib.array([0, 1, -1]), lib.array([0.5, 2.0, 1.0])
        solid = f[:, :, 0] % 4 == 0
        while True:
            for n, shift, weight in zip(numbers, shifts, weights):
                f[:, :, n] = weight * lib.roll(f[:, :, n], shift, axis=1)
                f[n : numbers[2]] += shift
            f[solid, :] = f[solid, :][:, [0, 2, 1]]
            yield f

    ours, theirs = steps(xnp), steps(np)
    for _ in range(5):
        xp.evaluate(next(ours))
        next(theirs)
    with counting(gpu) as change:
        xp.evaluate(f := next(ours))
    assert change.host_syncs == 0
    assert change.dispatches <= 14
    assert_same(f, next(theirs))
