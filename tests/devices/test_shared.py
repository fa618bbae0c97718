"""Domains whose memory serves the host and the GPU alike."""

import asyncio
import dataclasses
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import DTYPES, PAGE_BYTES, assert_close, assert_same, counting, sample

import array_api_gpu as xp


@pytest.fixture(scope="module")
def shared():
    return xp.Domain(shared=True)


def moved(counters):
    return counters.uploaded_bytes, counters.downloaded_bytes


def test_only_the_upload_and_the_download_move_bytes():
    d = xp.Domain(shared=True)
    x = xp.asarray([3, 4], dtype=xp.float32, device=d.gpu)
    identity = x.allocation_id
    assert moved(d.stats()) == (8, 0)

    with x.host_read() as view:
        assert view.tolist() == [3, 4]
    with x.host_write() as view:
        view[:] = 2, 1
    square = xp.dot_general(x, x, contracting=((), ())) + xp.eye(2, dtype=x.dtype, device=d.gpu)
    factor = xp.linalg.cholesky(square.to_device(d.cpu))
    np.testing.assert_allclose(np.asarray(factor), np.linalg.cholesky([[5, 2], [2, 2]]), rtol=1e-6)
    assert factor.device == d.cpu
    assert xp.empty(3, dtype=xp.float64, device=d.cpu).dtype == xp.float64
    assert moved(d.stats()) == (8, 0)
    assert x.allocation_id == identity

    assert np.asarray(x.to_device("cpu")).tolist() == [2, 1]
    assert moved(d.stats()) == (8, 8)
    with pytest.raises(xp.DeviceMismatchError):
        xp.ones(2, device=xp.Domain(shared=True).gpu) + x


def test_an_adapter_without_the_feature_is_refused():
    adapter = dataclasses.replace(xp.adapters()[0], features=frozenset())
    with pytest.raises(xp.DeviceUnavailableError, match="mappable-primary-buffers"):
        xp.Domain(adapter, shared=True)


def test_a_domain_that_is_not_shared_points_to_to_device(gpu):
    x = xp.ones(3, device=gpu)
    for call in (x.host_read, x.host_write):
        with pytest.raises(ValueError, match="to_device"):
            call()
    with pytest.raises(xp.DeviceUnavailableError, match="shared=True"):
        _ = gpu.domain.cpu
    assert not hasattr(gpu.domain, "cpu")


def test_the_plain_cpu_device_gives_views_too():
    x = xp.zeros(3, device="cpu")
    with x.host_write() as view:
        view[1] = 5
    with x.host_read() as view:
        assert not view.flags.writeable
    x[0] = 1
    assert_same(x, [1.0, 5, 0])


@pytest.mark.parametrize("dtype", DTYPES)
def test_both_devices_see_the_same_memory(shared, rng, dtype):
    data = sample(rng, (3, 5), dtype)
    x = xp.asarray(data, device=shared.gpu)
    with counting(shared.gpu) as change:
        there = x[::-1, 1::2].to_device(shared.cpu)
        np.testing.assert_array_equal(np.asarray(there), data[::-1, 1::2], strict=True)
        assert there.to_device(shared.gpu).allocation_id == there.allocation_id == x.allocation_id
        joined = xp.concat([there, there]).to_device(shared.gpu)
    assert moved(change) == (0, 0)
    assert change.host_syncs == change.dispatches == 0
    assert_same(joined, np.concat([data[::-1, 1::2]] * 2))


@pytest.mark.parametrize(
    "compute",
    [
        lambda xp, x: xp.abs(xp.fft.fft(x, axis=0)),
        lambda xp, x: xp.fft.irfftn(xp.fft.rfftn(x)),
        lambda xp, x: xp.linalg.cholesky(x @ x.T),
        lambda xp, x: xp.linalg.solve(x, x.T),
        lambda xp, x: xp.linalg.eigvalsh(x + x.T),
        lambda xp, x: xp.linalg.svdvals(x),
        lambda xp, x: xp.sort(x, axis=0),
        lambda xp, x: xp.cumulative_sum(x, axis=1),
        lambda xp, x: xp.unique_values(xp.round(x)).sum(),
        lambda xp, x: x[x > 0],
        lambda xp, x: xp.take(x, xp.argmax(x, axis=0), axis=1),
        lambda xp, x: xp.var(xp.tril(x), axis=0),
        lambda xp, x: xp.sum(x[:0], axis=1),
    ],
)
def test_host_results_lie_in_the_domain(shared, rng, compute):
    data = sample(rng, (6, 6), "float64")
    x = xp.asarray(data, device=shared.gpu)
    with counting(shared.gpu) as change:
        result = compute(xp, x.to_device(shared.cpu))
        assert result.device == shared.cpu
        result = result.to_device(shared.gpu)
    assert moved(change) == (0, 0)
    assert change.dispatches == 0
    assert_close(-result, -compute(np, data), rtol=1e-10, atol=1e-12)


def test_the_two_devices_do_not_mix(shared):
    x = xp.ones(3, device=shared.gpu)
    for other in (x.to_device(shared.cpu), x.to_device("cpu")):
        with pytest.raises(xp.DeviceMismatchError, match="to_device"):
            x + other
    with pytest.raises(xp.DeviceMismatchError):
        x.to_device(shared.cpu) + x.to_device("cpu")


def test_bytes_that_enter_or_leave_through_the_host_side_are_counted(shared):
    with counting(shared.gpu) as change:
        x = xp.asarray(np.arange(3, dtype=np.int8), device=shared.cpu)
        x[1:].copy_from([7, 8])
        assert_same(x, np.int8([0, 7, 8]))
    assert moved(change) == (5, 3)
    assert pickle.loads(pickle.dumps(x)).device == shared.cpu
    assert asyncio.run(x.to_device_async(shared.gpu)).allocation_id == x.allocation_id


def test_writes_on_either_side_keep_their_order(shared):
    x = xp.asarray(np.zeros(50_000, np.float32), device=shared.gpu)
    there, before = x.to_device(shared.cpu), []
    for _ in range(4):
        before.append(x + 0.5)  # deferred, and must not see what follows
        there += 1
        x *= 2
    assert np.all(np.asarray(there) == 30)
    assert [float(each[-1]) for each in before] == [0.5, 2.5, 6.5, 14.5]


def test_a_view_has_the_strides_and_follows_pending_work(shared):
    expected = np.arange(24.0).reshape(4, 6) * 2
    x = xp.reshape(xp.arange(24.0, device=shared.gpu), (4, 6)) * 2
    with x.T[::-2].host_read() as view:
        assert view.strides == expected.T[::-2].strides
        np.testing.assert_array_equal(view, expected.T[::-2])
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 0
    earlier = x + 1
    with x[1:3, ::2].host_write() as view:
        view[...] = -1
    assert_same(earlier, expected + 1)
    expected[1:3, ::2] = -1
    assert_same(x + 1, expected + 1)


def test_a_write_through_a_view_is_seen_by_the_index_check(shared):
    x, index = xp.ones(4, device=shared.gpu), xp.arange(4, device=shared.gpu)
    with index.host_write() as view:
        view[2] = 9
    with pytest.raises(IndexError):
        x[index]


def surviving_slice(x):
    with x.host_write() as view:
        return view[:]


def test_nothing_is_remembered_of_memory_that_a_slice_can_still_write(shared):
    x = xp.arange(4.0, device=shared.gpu)
    mask, index = x > 2, xp.arange(4, device=shared.gpu)
    factor = xp.linalg.cholesky(xp.eye(2, device=shared.gpu))
    chosen, places, entries = map(surviving_slice, (mask, index, factor))
    assert x[mask].tolist() == [3] and x[index].tolist() == x[index - 1 + 1].tolist()
    chosen[0], places[2], entries[0, 1] = True, 9, 2
    assert x[mask].tolist() == [0, 3]
    for key in (index, index - 1 + 1):
        with pytest.raises(IndexError):
            x[key]
    assert xp.linalg.solve(factor, x[:2]).tolist() == [-2, 1]


def test_a_surviving_slice_writes_in_the_programs_order(shared):
    x = xp.zeros(4, device=shared.gpu)
    part = surviving_slice(x)
    before, outer = x + 1, xp.broadcast_to(x, (9, 4)) + 1
    x[:2] = 3
    part[1:] = 5
    assert (before.tolist(), outer.tolist(), x.tolist()) == ([1] * 4, [[1] * 4] * 9, [3, 5, 5, 5])


def test_work_is_deferred_again_once_no_slice_survives(shared):
    x = xp.zeros(4, device=shared.gpu)
    with x.host_write() as view:
        view[1:][0] = 1
    with counting(shared.gpu) as change:
        y = x * 2 + x
    assert (change.host_syncs, y.tolist()) == (0, [0, 3, 0, 0])


def test_views_of_empty_scalar_and_broadcast_arrays(shared):
    for shape in [(), (0, 3)]:
        with xp.ones(shape, device=shared.gpu).host_write() as view:
            np.testing.assert_array_equal(view, np.ones(shape), strict=True)
    with pytest.raises(ValueError, match="broadcast"):
        xp.broadcast_to(xp.ones(3, device=shared.gpu), (2, 3)).host_write()


@pytest.mark.parametrize("mode", ["host_read", "host_write"])
@pytest.mark.parametrize(
    "use",
    [
        lambda x: x + 1,
        lambda x: x[1:] * 2,
        lambda x: xp.evaluate(xp.sum(x)),
        lambda x: xp.evaluate(x @ x),
        lambda x: xp.fft.fft(x),
        lambda x: x.__setitem__(0, 5),
        lambda x: xp.ones_like(x).__setitem__(..., x),
        lambda x: x.copy_from(np.zeros(4)),
        lambda x: x.to_device("cpu"),
    ],
)
def test_the_gpu_cannot_use_mapped_memory(shared, mode, use):
    x = xp.asarray([1.0, 2, 3, 4], device=shared.gpu)
    other = xp.asarray([1.0, 2, 3, 4], device=shared.gpu)
    with getattr(x, mode)(), ThreadPoolExecutor(1) as pool:
        with pytest.raises(ValueError, match="mapped"):
            use(x)
        with pytest.raises(ValueError, match="mapped"):
            pool.submit(use, x).result()
        use(other)
    assert_same(x + 1, [2.0, 3, 4, 5])


def test_blocks_nest_and_end_on_an_error(shared):
    x = xp.ones(4, device=shared.gpu)
    with pytest.raises(ZeroDivisionError), x.host_read():
        with x[:2].host_write() as view:
            view += 1
        assert float(xp.sum(x.to_device(shared.cpu))) == 6
        with pytest.raises(ValueError, match="mapped"):
            x + 1
        raise ZeroDivisionError
    assert_same(x + 1, [3.0, 3, 2, 2])


def test_a_view_that_outlives_everything_keeps_its_own_data():
    d = xp.Domain(shared=True)
    x = xp.full(100_000, 7.0, device=d.gpu)
    with x.host_write() as view:
        part = view[::2]
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 1
    del x, view
    xp.evaluate(*[xp.full(100_000, 8.0, device=d.gpu) for _ in range(2)])
    d.release_memory()
    assert np.all(part == 7)
    del d
    gc.collect()
    assert np.all(part == 7)


def test_an_array_of_several_pages_is_one_view(monkeypatch, rng):
    monkeypatch.setenv("ARRAY_API_GPU_PAGE_BYTES", str(PAGE_BYTES))
    data = sample(rng, PAGE_BYTES, "float32")
    x = xp.asarray(data, device=xp.Domain(shared=True).gpu) * 2
    with x.host_write() as view:
        np.testing.assert_array_equal(view, data * 2)
        view[::3] = data[::3] = 0
    assert_same(x * 2, data * 4)


def test_an_array_past_one_buffer_is_refused_at_the_call(shared):
    with pytest.raises(xp.OutOfMemoryError, match="shared domain"):
        xp.empty(shared.adapter.limits["max-buffer-size"] + 1, dtype=xp.uint8, device=shared.gpu)
