"""What the library does differently on Metal, tried on the adapter under test by that name."""

import asyncio
import dataclasses

import numpy as np
import pytest
from support import assert_same, host, sample
from wide_division import dividing_functions

import array_api_gpu as xp
from array_api_gpu._gpu import probe
from array_api_gpu._runtime import native


@pytest.fixture(scope="module")
def metal():
    return dataclasses.replace(xp.adapters()[0], backend="Metal")


def record_batches(monkeypatch, domain, spoil=list):
    """A list that gains each batch of the domain. What is really run is `spoil(batch)`."""
    connection, batches = domain._runtime.stream.connection, []
    submit = connection.submit

    def recorded(commands, most_work):
        batches.append(commands[:])
        submit(spoil(commands), most_work)
        commands.clear()

    monkeypatch.setattr(connection, "submit", recorded)
    return batches


def cancel_once(monkeypatch, domain, what):
    """Drop the next passes or copies without a report, as macOS does with a command buffer."""
    cancelled = []

    def spoil(batch):
        kept = [x for x in batch if cancelled or (x[0] is None) != (what == "copies")]
        cancelled.extend([True] * (len(batch) - len(kept)))
        return kept

    record_batches(monkeypatch, domain, spoil)


@pytest.mark.parametrize(
    ("body", "divides"),
    [
        ("return a / a;", True),
        ("let b = u64(n); return u64(u32(b % 3));", True),
        ("var b = widen(n + 1u); b /= 2; return b;", True),
        ("return select(a, 1, n > 0u) % 2;", True),
        ("let pair = Pair(a, n); return pair.big / 2;", True),
        ("return widen(n / 2u) + u64(u32(a) % n);", False),
        ("let pair = Pair(a, n); return a << (pair.small % 64u);", False),
    ],
)
def test_the_scan_tells_wide_divisions_from_narrow_ones(body, divides):
    """`conftest.py` applies it to every kernel that any test compiles."""
    source = (
        "struct Pair { big: u64, small: u32 }\n"
        "fn widen(x: u32) -> u64 { return u64(x); }\n"
        f"fn tried(a: u64, n: u32) -> u64 {{ {body} }}"
    )
    assert dividing_functions(source) == ({"tried"} if divides else set())


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_no_kernel_divides_native_64_bit_integers(metal, dtype, rng, tmp_path, monkeypatch):
    monkeypatch.setenv("ARRAY_API_GPU_DUMP", str(tmp_path))
    limits = np.iinfo(dtype)
    edges = np.array([0, 1, 2, 2**32 - 1, 2**32, limits.max, limits.min], dtype)
    shifted = sample(rng, 200, dtype) >> rng.integers(64, size=200).astype(dtype)
    a = np.concatenate([edges, ~edges, shifted])
    x = xp.asarray(a, device=xp.Domain(metal).gpu)
    with np.errstate(all="ignore"):
        assert_same(x[:, None] // x, a[:, None] // a)
        assert_same(x[:, None] % x, a[:, None] % a)
    sources = [path.read_text() for path in tmp_path.iterdir()]
    assert sources and not any(map(dividing_functions, sources))


READS = {
    "a short result": lambda x: float(x[0] + 1),
    "a short array": lambda x: host(x[:9]),
    "a long array": host,
    "an awaited array": lambda x: asyncio.run(x.to_device_async("cpu")),
    "a wait": lambda x: x.device.synchronize(),
}


@pytest.mark.parametrize("options", [{}, {"shared": True}, {"portable": True}], ids=str)
@pytest.mark.parametrize("read", READS)
def test_no_read_succeeds_after_a_pass_is_cancelled(metal, monkeypatch, read, options):
    domain = xp.Domain(metal, **options)
    x = xp.asarray(np.ones(1 << 16, "float32"), device=domain.gpu)
    READS[read](x)
    cancel_once(monkeypatch, domain, "passes")
    x += 1
    xp.evaluate(x)
    domain._runtime.stream.submit()  # so that the batch of the read itself is sound
    for _ in range(2):
        with pytest.raises(xp.DeviceLostError, match="cancelled"):
            READS[read](x)


@pytest.mark.parametrize("read", ["a short array", "a long array", "an awaited array"])
def test_a_cancelled_download_does_not_return_the_previous_one(metal, monkeypatch, read):
    domain = xp.Domain(metal)
    x, y = (xp.asarray(np.full(1 << 16, n, "float32"), device=domain.gpu) for n in (1, 2))
    READS[read](x)
    cancel_once(monkeypatch, domain, "copies")
    with pytest.raises(xp.DeviceLostError, match="cancelled"):
        READS[read](y)


def test_the_host_cannot_open_shared_memory_after_a_pass_is_cancelled(metal, monkeypatch):
    domain = xp.Domain(metal, shared=True)
    x = xp.asarray(np.ones(9, "float32"), device=domain.gpu)
    cancel_once(monkeypatch, domain, "passes")
    with pytest.raises(xp.DeviceLostError, match="cancelled"), (x + 1).host_read():
        pass


def test_an_interrupted_batch_is_sent_later_and_once(metal, monkeypatch):
    domain = xp.Domain(metal)
    x = xp.asarray(np.ones(9, "float32"), device=domain.gpu)
    x += 1
    xp.evaluate(x)

    def press_ctrl_c(batch):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        record_batches(patch, domain, press_ctrl_c)
        domain.gpu.synchronize()
    assert_same(x, np.full(9, 2, "float32"))


def test_a_long_queue_is_checked_on_the_way_and_no_poll_blocks(metal, monkeypatch):
    domain, blocking = xp.Domain(metal), []
    stream, lib = domain._runtime.stream, native.lib

    class Watched:
        def __getattr__(self, name):
            return getattr(lib, name)

        def wgpuDevicePoll(self, device, wait, submission):
            blocking.append(wait)
            lib.wgpuDevicePoll(device, wait, submission)
            return False  # as a busy GPU would

    x = xp.asarray([0], dtype=xp.int32, device=domain.gpu)
    with monkeypatch.context() as patch:
        patch.setattr(native, "lib", Watched())
        for _ in range(1500):
            x += 1
            xp.evaluate(x)
            stream.submit()
    assert stream.last_receipt() >= 1500 and blocking and not any(blocking)
    assert_same(x, np.int32([1500]))


def test_launches_and_batches_stay_far_below_the_watchdog(metal, monkeypatch):
    domain, rate = xp.Domain(metal), 4e9
    backend = domain._backend
    monkeypatch.setattr(probe, "_rate", lambda *_: rate)
    backend.use(dataclasses.replace(backend.hardware, **probe.most_work(backend)))
    x = xp.asarray(np.ones((800, 800), "float32"), device=domain.gpu)
    batches = record_batches(monkeypatch, domain)
    assert_same(x @ x, np.full((800, 800), 800, "float32"))
    launches = [sum(x[0] is not None and "matmul" in x[0].name for x in each) for each in batches]
    assert 800**3 / rate * max(launches) / sum(launches) < 0.025


def test_two_buffer_slots_are_left_for_wgpu(metal):
    limits = {**metal.limits, "max-storage-buffers-per-shader-stage": 31}
    hardware = xp.Domain(dataclasses.replace(metal, limits=limits))._backend.hardware
    assert hardware.max_bindings == 29
