"""No fault kills the process. Those that could abort it run in a process of their own."""

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, host, in_own_process

import array_api_gpu as xp
from array_api_gpu._core.errors import KernelError
from array_api_gpu._runtime import native

MB = 1 << 20


def test_out_of_memory_frees_the_pool_then_raises_and_the_device_goes_on():
    domain = xp.Domain(memory_limit=16 * MB)
    data = np.arange(MB, dtype="float32")
    kept = xp.asarray(data, device=domain.gpu)
    xp.evaluate(xp.ones(10 * MB, dtype=xp.uint8, device=domain.gpu))
    assert domain.stats().bytes_pooled == 10 * MB
    second, third = kept + 1, kept.astype(xp.float64)
    xp.evaluate(second)
    xp.evaluate(third)
    late = kept * 2
    with pytest.raises(xp.OutOfMemoryError, match="4,194,304 .* 16,777,216 .* 16,777,216"):
        xp.evaluate(late)
    with pytest.raises(MemoryError):
        xp.asarray(data, device=domain.gpu)
    assert_same(kept, data)
    del third
    assert_same(late, data * 2)
    assert_same(second, data + 1)
    assert domain.stats().peak_bytes <= 16 * MB


def test_a_write_needs_no_room_for_a_second_array():
    gpu = xp.Domain(memory_limit=5 * MB).gpu
    x = xp.ones(MB, dtype=xp.float32, device=gpu)
    x += 1
    x[::2] *= 3
    assert_same(x[:2], np.float32([6, 2]))


def test_a_write_that_runs_out_of_memory_changes_nothing():
    gpu = xp.Domain(memory_limit=5 * MB).gpu
    data = np.arange(MB, dtype="float32")
    x = xp.asarray(data, device=gpu)
    with pytest.raises(xp.OutOfMemoryError):
        x[1:] = x[:-1] + 1
    assert_same(x, data)


@pytest.mark.parametrize("make", [xp.zeros, xp.ones, xp.empty, xp.arange])
def test_impossible_sizes_are_refused_at_the_call(gpu, make):
    with pytest.raises(xp.OutOfMemoryError, match="8,000,000,000,000,000 bytes"):
        make(10**15, device=gpu)
    with pytest.raises(xp.OutOfMemoryError, match="memory_limit"):
        make(2 * MB, device=xp.Domain(memory_limit=MB).gpu)


@pytest.mark.parametrize("shape", [-1, (2, -3), (1,) * 65])
def test_impossible_shapes_are_refused_at_the_call(device, shape):
    with pytest.raises(ValueError, match="zeros"):
        xp.zeros(shape, device=device)


@pytest.mark.parametrize("error", [KernelError, RecursionError])
def test_a_kernel_that_never_compiles_fails_only_those_who_need_it(monkeypatch, error):
    gpu = xp.Domain().gpu
    stream = gpu.domain._runtime.stream
    compile = stream.compile

    def refuse_tanh(name, *arguments):
        if "tanh" in name:
            raise error("the driver refuses tanh")
        return compile(name, *arguments)

    monkeypatch.setattr(stream, "compile", refuse_tanh)
    x, written = xp.asarray([1.0, 2.0], device=gpu), xp.asarray([1.0, 2.0], device=gpu)
    written[:1] = xp.tanh(x[:1])
    chain = x
    for _ in range(100):
        chain = xp.tanh(chain) + 1
    assert_same(x + 1, [2.0, 3.0])
    for use in (lambda: host(chain), lambda: chain + 1, lambda: host(written)):
        with pytest.raises(KernelError, match="refuses tanh"):
            use()
    written[...] = x
    assert_same(written, [1.0, 2.0])
    with pytest.raises(KernelError, match="refuses tanh"):
        endless = x
        while True:
            endless = xp.tanh(endless)
    assert_same(x * 3, [3.0, 6.0])


@in_own_process
def test_a_lost_device_raises_from_every_later_use():
    domain = xp.Domain()
    x = xp.asarray([1.0, 2.0], device=domain.gpu)
    xp.evaluate(x + 1)
    pending = x * 2
    native.lib.wgpuDeviceDestroy(domain._runtime.stream.connection._device)
    uses = [
        lambda: host(x),
        lambda: xp.evaluate(pending),
        lambda: x + 1,
        lambda: xp.sum(x),
        lambda: x.fill(0),
        lambda: xp.zeros(3, device=domain.gpu),
        lambda: xp.asarray([1, 2], device=domain.gpu),
        domain.gpu.synchronize,
    ]
    for use in uses:
        with pytest.raises(xp.DeviceLostError, match="new Domain"):
            use()
    assert_same(xp.asarray([1.0, 2.0], device=xp.Domain().gpu) * 2, [2.0, 4.0])


def test_a_queue_that_never_finishes_counts_as_a_lost_device(monkeypatch):
    domain = xp.Domain()
    stream = domain._runtime.stream
    monkeypatch.setattr(stream, "_patience", 0.01)
    monkeypatch.setattr(stream.connection, "poll", stream.connection.check)
    with pytest.raises(xp.DeviceLostError, match="has not finished"):
        domain.gpu.synchronize()


@in_own_process
def test_ctrl_c_interrupts_a_wait_and_spoils_nothing():
    gpu = xp.Domain().gpu
    x = xp.asarray(np.arange(2000, dtype="int32"), device=gpu)
    connection = gpu.domain._runtime.stream.connection
    poll = connection.poll
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

    def press_ctrl_c():
        connection.poll = poll
        signal.raise_signal(signal.SIGINT)

    for wait in (host, lambda y: int(y[0]), lambda y: gpu.synchronize()):
        y = xp.max(x[:, None] + x[None, :], axis=1)
        connection.poll = press_ctrl_c
        with pytest.raises(KeyboardInterrupt):
            wait(y)
        assert_same(y, host(x) + x.size - 1)


@in_own_process
def test_exit_with_work_in_flight():
    x = xp.asarray(np.ones((100, 100), "float32"), device="gpu")
    for _ in range(70):
        x = x @ x / 100
    assert x.device.domain.stats().dispatches >= 70


@in_own_process
def test_eight_threads_share_a_device_while_the_collector_runs():
    gpu = xp.Domain().gpu
    common = xp.asarray(np.arange(3000, dtype="int32"), device=gpu) * 2
    gc.collect()
    gc.freeze()
    gc.set_threshold(20, 1, 1)
    sys.setswitchinterval(1e-5)

    def work(seed):
        for step in range(40):
            data = np.full(100 + 70 * step, seed, "int32")
            x = xp.asarray(data, device=gpu) + common[: data.size]
            x[::2] += step
            cycle = [x * 3]
            cycle.append(cycle)
            xp.evaluate(cycle[0])
            data += 2 * np.arange(data.size, dtype="int32")
            data[::2] += step
            assert int(xp.sum(x)) == data.sum()
            assert_same(cycle[0], data * 3)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))


@in_own_process
def test_a_forked_child_gets_an_error_and_exits():
    x = xp.asarray([1.0, 2.0], device="gpu")
    xp.evaluate(x + x)
    holding, forked = threading.Event(), threading.Event()

    def hold_the_lock():
        with x._tensor.backend.lock:
            holding.set()
            forked.wait()

    threading.Thread(target=hold_the_lock).start()
    holding.wait()
    if not (child := os.fork()):
        for use in (lambda: host(x), lambda: x + 1, lambda: xp.sum(x), x.device.synchronize):
            with pytest.raises(xp.DeviceUnavailableError, match="spawn"):
                use()
        sys.exit()
    forked.set()
    assert os.waitpid(child, 0)[1] == 0
    assert_same(x * 2, [2.0, 4.0])


@in_own_process
def test_a_forked_child_runs_no_exit_handler_of_a_driver():
    x = xp.ones(2, device="gpu")
    libc = ctypes.CDLL(None)
    libc.on_exit(libc.abort, None)
    if not (child := os.fork()):
        sys.exit(7)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    assert_same(x * 2, [2.0, 2.0])
    os._exit(0)


@in_own_process
def test_a_spawned_worker_uses_the_gpu():
    x = xp.asarray([1.0, 2.0], device="gpu")
    with multiprocessing.get_context("spawn").Pool(1) as workers:
        total = workers.apply(xp.sum, (x,))
    assert total.device == x.device
    assert float(total) == 3


@in_own_process
def test_a_million_operations_of_changing_shapes_stay_bounded():
    os.environ["ARRAY_API_GPU_POISON"] = "0"
    domain = xp.Domain()
    source = xp.asarray(np.ones(1 << 15, "float32"), device=domain.gpu)

    def run(sizes):
        for size in sizes:
            x = y = source[:size]
            for _ in range(17):
                y = y * 0.5 + x
            xp.evaluate(y)
        gc.collect()
        return sys.getallocatedblocks(), domain.stats()

    blocks, before = run(range(2, 15_000))
    more_blocks, after = run(range(15_000, 30_000))
    assert more_blocks < 1.15 * blocks
    assert after.kernels_compiled <= before.kernels_compiled + 1
    assert after.bytes_in_use + after.bytes_pooled < 4 * MB
