"""CuPy's transfers, devices, streams, pools and kernels."""

import threading

import numpy as np
import pytest
import scipy.stats

import array_api_gpu as xp
import array_api_gpu.cupy as cp
import array_api_gpu.cupyx as cupyx
from array_api_gpu.cupy.cuda import runtime

HOST = np.arange(1.0, 7.0).reshape(2, 3)


@pytest.fixture
def own():
    """A current device whose counters no other test has moved."""
    with xp.Domain().gpu as device:
        yield device


def test_transfers_are_explicit():
    x = cp.asarray(HOST)
    assert isinstance(x, cp.ndarray) and type(x) == cp.ndarray  # noqa: E721
    assert cp.asarray(x) is x and cp.array(x, copy=False) is x and cp.array(x) is not x
    assert cp.array(HOST, "float32", False).dtype == cp.float32
    for call in (lambda: x + HOST, lambda: cp.sum(HOST), lambda: np.asarray(x)):
        with pytest.raises(TypeError):
            call()
    assert cp.get_array_module(HOST, x) is cp and cp.get_array_module(HOST, 1) is np
    assert cupyx.scipy.get_array_module(x) is cupyx.scipy
    assert cupyx.scipy.get_array_module(HOST) is scipy
    assert cp.asnumpy([1, 2]).tolist() == [1, 2]
    cp.testing.assert_array_list_equal([x], [HOST])
    with pytest.raises(AssertionError):
        cp.testing.assert_array_list_equal([x], [-HOST])


def test_a_host_array_is_a_model_without_moving(own):
    for model in HOST, HOST.T, HOST.astype(">i2"):
        made, expected = cp.full_like(model, 3), np.full_like(model, 3)
        assert made.device is own and made.dtype.name == model.dtype.name
        assert made.flags.f_contiguous == expected.flags.f_contiguous
        assert made.tolist() == expected.tolist()
    assert own.domain.stats().uploaded_bytes == 0


def test_shifts_and_diag_upload_as_in_cupy():
    assert cp.diag(HOST[0], k=1).tolist() == np.diag(HOST[0], k=1).tolist()
    assert cp.fft.fftshift(HOST).tolist() == np.fft.fftshift(HOST).tolist()
    assert cp.fft.ifftshift(HOST, axes=1).tolist() == np.fft.ifftshift(HOST, axes=1).tolist()


def test_get_set_and_base(device):
    x = cp.array(HOST, device=device)
    assert x.T.get().flags.c_contiguous and x.get(order="F").flags.f_contiguous
    assert cp.asnumpy(x.T, order="A").flags.f_contiguous
    out = cupyx.zeros_like_pinned(x.T)
    assert out.flags.f_contiguous and not out.any()
    assert x.T.get(cp.cuda.Stream(), out=out) is out and np.array_equal(out, HOST.T)
    x[1].set(HOST[0])
    assert x.tolist() == [[1, 2, 3]] * 2
    assert x.base is None and x[1].base.allocation_id == x.allocation_id
    assert x[1].base.tolist() == [1, 2, 3] * 2
    for wrong, error in ((HOST.T, ValueError), (HOST.astype("f"), TypeError), ([1], TypeError)):
        with pytest.raises(error, match="set:"):
            x.set(wrong)
        with pytest.raises(error, match="get:"):
            x.get(out=wrong)
    with pytest.raises(ValueError, match="order"):
        x.get(order="Z")


def test_a_device_is_selected(own, gpu):
    assert cp.cuda.Device() is own and isinstance(own, cp.cuda.Device)
    with cp.cuda.Device(0) as first:
        x = cp.empty(1)
        assert x.device is first is gpu and first.id == int(first) == runtime.getDevice() == 0
        own.use()
        assert cp.asarray(x).device is own
        runtime.setDevice(0)
        assert cp.cuda.Device() is gpu
    assert cp.empty(1).device is own
    seen = []
    thread = threading.Thread(target=lambda: seen.append(cp.cuda.Device()))
    thread.start()
    thread.join()
    assert seen == [gpu]
    with pytest.raises(runtime.CUDARuntimeError):
        cp.cuda.Device(99)
    with pytest.raises(TypeError, match="Device"):
        cp.cuda.Device(0.5)


def test_the_runtime_describes_the_adapter(gpu):
    assert cp.is_available() and 1 <= runtime.getDeviceCount() <= len(xp.adapters())
    properties = runtime.getDeviceProperties(0)
    assert properties["name"].decode() == gpu.domain.adapter.name
    assert properties["totalGlobalMem"] == runtime.memGetInfo()[1] >= 1 << 28
    with pytest.raises(KeyError, match="does not report"):
        properties["clockRate"]


def test_the_pools_report_release_and_limit(own):
    pool, pinned = cp.get_default_memory_pool(), cp.get_default_pinned_memory_pool()
    pool.free_all_blocks()
    before, free = pool.used_bytes(), own.mem_info[0]
    x = cp.asarray(np.ones(1 << 17))
    assert pool.used_bytes() - before == free - own.mem_info[0] == x.nbytes
    x.get()
    del x
    assert pool.used_bytes() == before and pool.n_free_blocks() == 1
    assert pool.free_bytes() == pool.total_bytes() - before == 1 << 20
    assert pinned.n_free_blocks() > 0
    pinned.free_all_blocks()
    assert pinned.n_free_blocks() == 0 and pool.free_bytes() > 0
    pool.free_all_blocks()
    assert pool.free_bytes() == 0
    pool.set_limit(1 << 19)
    assert pool.get_limit() == own.mem_info[1] == 1 << 19
    with pytest.raises(cp.cuda.memory.OutOfMemoryError):
        cp.asarray(np.ones(1 << 17))
    pool.set_limit(0)
    assert cp.asarray(np.ones(1 << 17)).size


def test_allocators():
    cp.cuda.set_allocator(cp.cuda.MemoryPool().malloc)
    with pytest.warns(RuntimeWarning, match="cannot be turned off"):
        cp.cuda.set_allocator(None)
    for call in (cp.cuda.set_allocator, cp.cuda.MemoryPool, cp.cuda.set_pinned_memory_allocator):
        with pytest.raises(NotImplementedError, match="wgpu"):
            call(cp.cuda.malloc_managed)


def test_an_event_reads_the_clock_after_the_work(own, monkeypatch):
    x = cp.asarray(HOST)
    start, end = cp.cuda.Event(), cp.cuda.Event()
    with pytest.raises(RuntimeError, match="recorded"):
        cp.cuda.get_elapsed_time(start, end)
    clock = type("Clock", (), {"perf_counter": lambda: own.domain.stats().dispatches})
    monkeypatch.setattr(cp.cuda.stream, "time", clock)
    start.record()
    x += x
    end.record()
    assert end.done and cp.cuda.get_elapsed_time(start, end) == 1000


def test_streams(own):
    first, second, null = cp.cuda.Stream(), cp.cuda.Stream(non_blocking=True), cp.cuda.Stream.null
    with first:
        with null:
            second.use()
            assert cp.cuda.get_current_stream() is second
        assert cp.cuda.get_current_stream() is first
        assert cp.cuda.get_current_stream(0) is null
    assert cp.cuda.get_current_stream() == cp.cuda.Stream(null=True) != first
    waits = own.domain.stats().host_syncs
    second.wait_event(first.record())
    assert own.domain.stats().host_syncs == waits
    null.synchronize()
    assert own.domain.stats().host_syncs == waits + 1


def test_fuse_traces_once_and_leaves_numpy_alone():
    calls = []

    @cp.fuse(kernel_name="twice")
    def twice(x):
        calls.append(x)
        return x + x

    x = cp.asarray(HOST)
    assert twice(x).tolist() == twice(x).tolist() == (2 * HOST).tolist() and len(calls) == 1
    assert type(twice(HOST)) is np.ndarray


def test_memoize(gpu):
    new = cp.memoize(for_each_device=True)(lambda n: object())
    first = new(1)
    assert new(1) is first is not new(2)
    with xp.default_device("cpu"):
        assert new(1) is not first
    cp.clear_memo()
    assert new(1) is not first


def test_cuda_kernels_raise_only_when_called():
    for kernel in (
        cp.ElementwiseKernel("T x", "T y", "y = x", "same", preamble=""),
        cp.ReductionKernel("T x", "T y", "x", "a + b", "y = a", "0", "same"),
        cp.RawKernel("", "same"),
        cp.RawModule(code="").get_function("same"),
        cupyx.jit.rawkernel()(test_memoize)[1, 1],
    ):
        with pytest.raises(NotImplementedError, match="elementwise_kernel"):
            kernel(HOST)


def test_random_takes_a_dtype_and_gives_arrays():
    random = cp.random
    with xp.default_device("cpu"):
        for x in (
            random.rand(dtype="f"),
            random.randn(dtype="f"),
            random.random(None, "f"),
            random.uniform(dtype="f"),
            random.normal(0, 1, None, "f"),
            random.gamma(2, dtype="f"),
        ):
            assert (type(x), x.shape, x.dtype) == (xp.Array, (), cp.float32)
        assert random.poisson(cp.ones(3), dtype="int32").dtype == cp.int32
        assert random.randint(3).shape == () and random.dirichlet([1, 2]).shape == (2,)
        with pytest.raises(TypeError, match="float32 or float64"):
            random.normal(dtype=int)
        random.seed(1)
        first = random.rand(3).tolist()
        random.set_random_state(state := random.RandomState(1))
        assert random.get_random_state() is state and random.rand(3).tolist() == first
        draw = xp.jit(lambda: random.normal(size=3, dtype="f"))
        assert draw().tolist() != draw().tolist()


def test_scatters_and_rsqrt():
    with xp.default_device("cpu"):
        x, at = cp.zeros(3), cp.asarray([0, 0, 2])
        cupyx.scatter_add(x, at, 2)
        cupyx.scatter_max(x, at, cp.asarray([1.0, 16.0, 4.0]))
        cupyx.scatter_min(x, 1, -1)
        assert x.tolist() == [16, -1, 4] and cupyx.rsqrt(x[::2]).tolist() == [0.25, 0.5]


@pytest.mark.parametrize(
    "call",
    [
        lambda stats, x: stats.entropy(x, base=2),
        lambda stats, x: stats.entropy(x, x[::-1], axis=1),
        lambda stats, x: stats.trim_mean(x, 0.25),
        lambda stats, x: stats.zscore(x, None, 1),
        lambda stats, x: stats.zmap(x[:1], x, nan_policy="omit"),
        lambda stats, x: stats.boxcox_llf(0, x),
        lambda stats, x: stats.boxcox_llf(-1.5, x),
    ],
)
def test_stats(call, rng):
    data = rng.random((9, 3))
    found = call(cupyx.scipy.stats, cp.asarray(data, device="cpu"))
    cp.testing.assert_allclose(found, call(scipy.stats, data), rtol=1e-12)


def test_benchmark_runs_the_work_of_every_call(own):
    x = cp.asarray(HOST)
    before = own.domain.stats().dispatches
    timings = cupyx.profiler.benchmark(cp.add, (x, x), n_repeat=3, n_warmup=1)
    assert own.domain.stats().dispatches == before + 4
    assert timings.cpu_times.shape == (3,) and timings.gpu_times.shape == (1, 3)
    assert str(timings).startswith("add") and "GPU-0" in str(timings)


def test_windows_under_cupys_name():
    from array_api_gpu.cupyx.scipy.signal.windows import triang

    assert triang(3, device="cpu").tolist() == [0.5, 1, 0.5]


def test_asarray_takes_the_data_of_a_masked_array():
    assert cp.asarray(np.ma.array([1, 2], mask=[False, True]), device="cpu").tolist() == [1, 2]
