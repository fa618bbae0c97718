"""Adapters, domains, placement, and the promise that data moves only when asked."""

import asyncio
import dataclasses
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import DTYPES, PAGE_BYTES, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu._runtime import staging


@pytest.fixture(scope="module")
def second():
    return xp.Domain().gpu


# Adapters and domains


def test_adapters_describe_themselves():
    best = xp.adapters()[0]
    assert xp.is_available()
    assert str(best) == f"{best.name} ({best.backend})"
    assert best.limits["max-storage-buffer-binding-size"] >= 128 << 20
    assert xp.Domain().adapter is xp.Domain(0).adapter is xp.Domain(best).adapter is best
    assert xp.Domain(power_preference="low-power").adapter in xp.adapters()


def test_the_fallback_adapter_is_a_software_one():
    if any(adapter.type == "software" for adapter in xp.adapters()):
        assert xp.Domain(force_fallback_adapter=True).adapter.type == "software"
    else:
        with pytest.raises(xp.DeviceUnavailableError, match="no software adapter"):
            xp.Domain(force_fallback_adapter=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: xp.Domain(99), xp.DeviceUnavailableError, "number 99"),
        (lambda: xp.Domain("gpu"), TypeError, "adapters"),
        (lambda: xp.Domain(power_preference="fast"), ValueError, "high-performance"),
        (lambda: xp.Domain(memory_limit=0), ValueError, "positive"),
        (lambda: xp.ones(1, device="cuda"), ValueError, "ones: unknown device 'cuda'"),
        (lambda: xp.ones(1, device="gpu:99"), xp.DeviceUnavailableError, "number 99"),
        (lambda: xp.ones(1, device=0), TypeError, "got int"),
        (lambda: xp.ones(1).to_device("cpu", stream=1), ValueError, "stream"),
        (lambda: xp.ones(1).to_device_async("tpu"), ValueError, "to_device_async"),
        (lambda: xp.default_device("tpu"), ValueError, "default_device"),
    ],
)
def test_bad_choices_raise_at_the_call(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_device_is_equal_to_the_same_place(gpu, second):
    names = {xp.ones(1, device=name).device for name in ("gpu", "gpu:0", gpu, "cpu", second)}
    assert sorted(map(str, names)) == ["cpu", f"domain{second.domain.id}:gpu", "gpu:0"]
    assert gpu.domain.gpu == gpu != second
    assert gpu.domain.id != second.domain.id


def test_a_new_domain_counts_from_zero_and_alone(gpu):
    domain = xp.Domain()
    before = domain.stats()
    assert set(dataclasses.astuple(before)) == {0}
    with counting(gpu) as elsewhere:
        x = xp.asarray([1, 2], dtype=xp.float32, device=domain.gpu)
        assert host(x + x).tolist() == [2, 4]
    assert elsewhere.uploaded_bytes == elsewhere.dispatches == before.uploaded_bytes == 0
    after = domain.stats()
    assert (after.uploaded_bytes, after.downloaded_bytes) == (8, 8)
    assert after.host_syncs == after.dispatches == after.kernels_compiled == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        after.dispatches = 0


def test_memory_returns_to_the_pool_and_then_to_the_driver():
    domain = xp.Domain()
    x = xp.empty(1 << 20, dtype=xp.uint8, device=domain.gpu)
    assert (domain.stats().bytes_in_use, domain.stats().bytes_pooled) == (1 << 20, 0)
    del x
    assert (domain.stats().bytes_in_use, domain.stats().bytes_pooled) == (0, 1 << 20)
    domain.release_memory()
    assert (domain.stats().bytes_pooled, domain.stats().peak_bytes) == (0, 1 << 20)


@pytest.mark.parametrize(
    "mix",
    [
        lambda a, b: a + b,
        lambda a, b: a @ b,
        lambda a, b: xp.concat([a, b]),
        lambda a, b: xp.where(a > 0, a, b),
        lambda a, b: a.__setitem__(..., b),
        lambda a, b: a[b > 0],
        lambda a, b: xp.linalg.solve(a, b),
    ],
)
def test_domains_refuse_each_others_arrays(gpu, second, mix):
    with pytest.raises(xp.DeviceMismatchError, match="to_device"):
        mix(xp.eye(2, device=gpu), xp.eye(2, device=second))


def test_synchronize_runs_what_was_called_and_waits(second):
    x = xp.asarray([1.0, 2.0], device=second) + 1
    with counting(second) as change:
        second.synchronize()
        xp.synchronize(second)
    assert (change.host_syncs, change.dispatches) == (2, 1)
    with counting(second) as change:
        xp.evaluate(x)
    assert (change.host_syncs, change.dispatches) == (0, 0)


# Placement


def test_the_default_device_nests_and_belongs_to_a_thread(gpu, second):
    with xp.default_device(second), ThreadPoolExecutor(1) as pool:
        with xp.default_device("cpu"):
            assert str(xp.ones(1).device) == "cpu"
        assert xp.asarray([1]).device == second
        assert xp.ones_like(xp.ones(1, device=gpu)).device == gpu
        assert pool.submit(lambda: xp.ones(1).device).result() == gpu
    assert xp.ones(1).device == gpu


def test_the_default_device_belongs_to_a_task(gpu, second):
    async def create(device):
        with xp.default_device(device):
            await asyncio.sleep(0)
            return xp.ones(1).device

    async def both():
        return await asyncio.gather(create(second), create(gpu))

    assert asyncio.run(both()) == [second, gpu]


# Transfers


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_transfer_keeps_the_bits_and_counts_the_payload(gpu, second, rng, dtype):
    data = sample(rng, 7, dtype)
    with counting(gpu) as first, counting(second) as other:
        assert_same(xp.asarray(data, device=gpu).to_device(second), data)
    for change in (first, other):
        assert change.uploaded_bytes == change.downloaded_bytes == data.nbytes


def test_to_device_between_any_two_devices(gpu, second):
    shared, data = xp.Domain(shared=True), np.arange(24, dtype=np.int16).reshape(4, 6)
    devices = ["cpu", gpu, second, shared.gpu, shared.cpu]
    for source, target in itertools.product(devices, repeat=2):
        x = xp.asarray(data, device=source, copy=True).T[::-2]
        y = x.to_device(target)
        assert (y is x) == (source == target)
        assert_same(y, data.T[::-2])
        x[...] = 0
        assert host(y).any() == (x.device.domain is not y.device.domain)


def test_a_download_moves_only_the_view(gpu):
    x = xp.asarray(np.arange(1000, dtype=np.uint8), device=gpu)
    for key in (np.s_[1:4], np.s_[3:], np.s_[::100], np.s_[5:5], 7):
        expected = np.arange(1000, dtype=np.uint8)[key]
        with counting(gpu) as change:
            assert_same(x[key], expected)
        assert change.downloaded_bytes == expected.nbytes


def test_computing_moves_nothing(gpu):
    x = xp.asarray([[4.0, 1.0], [1.0, 3.0]], device=gpu)
    with counting(gpu) as change:
        y = xp.sum(x @ x + xp.asarray(3.0, device=gpu) * xp.arange(2, device=gpu), axis=0)
        xp.evaluate(y, *xp.nonzero(y), xp.linalg.eigvalsh(x))
    assert change.uploaded_bytes == change.downloaded_bytes == 0
    assert change.host_syncs > 0


@pytest.mark.parametrize(
    "nbytes", [staging._SMALL, staging._SMALL + 1, staging._CHUNK - 1, 4 * staging._CHUNK + 3]
)
def test_transfers_on_both_sides_of_each_staging_size(second, rng, nbytes):
    data = np.frombuffer(rng.bytes(nbytes), np.uint8)
    x = xp.asarray(data, device=second)
    assert np.array_equal(host(x), data)
    assert np.array_equal(host(x[1:]), data[1:])
    assert np.array_equal(np.asarray(asyncio.run(x.to_device_async("cpu"))), data)


def test_transfers_across_pages(paged, rng):
    data = sample(rng, 3 * PAGE_BYTES + 5, "int8")
    x = xp.asarray(data, device=paged)
    assert_same(x[PAGE_BYTES - 3 :], data[PAGE_BYTES - 3 :])
    assert_same(asyncio.run(x.to_device_async("cpu")), data)


def test_short_reads_where_a_mapping_does_not_last(monkeypatch):
    monkeypatch.setattr(staging, "LASTING_BACKENDS", ())
    x = xp.asarray(np.arange(9, dtype=np.int8), device=xp.Domain().gpu)
    assert_same(x[3:8], np.arange(3, 8, dtype=np.int8))


def test_an_upload_follows_the_work_that_reads_the_old_values(gpu):
    x = xp.asarray(np.zeros(4), device=gpu)
    results = []
    for step in range(3):
        results.append(x + 1)
        xp.evaluate(results[-1])
        x.copy_from(np.full(4, step + 1.0))
    assert [float(result[0]) for result in results] == [1, 2, 3]


# Awaited transfers


def test_many_downloads_in_flight_give_the_values_at_their_call(gpu):
    x = xp.zeros((2, 3), dtype=xp.float32, device=gpu)

    async def download():
        waiting = []
        for _ in range(20):
            waiting.append(x.T.to_device_async("cpu"))
            x[...] += 1
        return await asyncio.gather(*waiting)

    with counting(gpu) as change:
        results = asyncio.run(download())
    assert change.downloaded_bytes == 20 * x.nbytes
    for step, result in enumerate(results):
        np.testing.assert_array_equal(result, np.full((3, 2), step, np.float32), strict=True)


@pytest.mark.parametrize("shape", [(), (0, 2), (3,)])
def test_awaited_transfers_in_every_direction(gpu, second, shape):
    async def travel(x):
        for device in (gpu, gpu, second, xp.Domain(shared=True).gpu, "cpu"):
            x = await x.to_device_async(device)
            assert x.device == xp.ones(1, device=device).device
        return x

    assert_same(asyncio.run(travel(xp.ones(shape, device="cpu"))), np.ones(shape))


def test_the_event_loop_runs_while_another_thread_holds_the_device(second):
    x, busy, done = xp.ones(3, device=second), threading.Event(), threading.Event()

    def occupy():
        with second._backend.lock:
            busy.set()
            done.wait(30)

    async def download(pool):
        task = asyncio.create_task(x.to_device_async("cpu"))
        pool.submit(occupy)
        busy.wait()
        await asyncio.sleep(0.02)
        assert not task.done()
        done.set()
        return await task

    with ThreadPoolExecutor(1) as pool:
        assert_same(asyncio.run(download(pool)), np.ones(3))


def test_cancelling_a_download_at_any_step_is_safe(second, rng):
    data = sample(rng, 1 << 20, "float32")
    x = xp.asarray(data, device=second)

    async def cancel_after(steps):
        task = asyncio.create_task(x.to_device_async("cpu"))
        for _ in range(steps):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert sum(asyncio.run(cancel_after(steps)) for steps in [0, *[1, 2, 3] * 4, 30, 300]) > 4
    assert_same(asyncio.run(x.to_device_async("cpu")), data)
    assert_same(x, data)
