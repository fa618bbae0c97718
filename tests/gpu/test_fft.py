"""The fft extension against NumPy, within the stated error bounds."""

import math

import numpy as np
import pytest
from support import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    PAGE_BYTES,
    assert_close,
    assert_same,
    counting,
    host,
    on_hardware,
    sample,
)

import array_api_gpu as xp
from array_api_gpu._gpu import tables
from array_api_gpu._gpu.fourier import launches, plan, schedule

NORMS = ["backward", "ortho", "forward"]
ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = ["fftn", "ifftn", "rfftn", "irfftn"]
FROM_REAL = {"rfft", "rfftn", "ihfft"}


def is_smooth(n):
    return schedule.prime_factors(n, plan.LARGEST_PRIME) is not None


def signal(rng, name, shape, precision):
    return sample(rng, shape, precision if name in FROM_REAL else np.result_type(precision, 1j))


def check(name, a, x, **options):
    """The relative error of each transform is within 2 eps log2(n), times 3 for large primes."""
    result = getattr(xp.fft, name)(x, **options)
    # Extended precision, where the platform has it, keeps NumPy's own error out of the bound.
    wide = a.astype(np.clongdouble if a.dtype.kind == "c" else np.longdouble)
    expected = getattr(np.fft, name)(wide, **options)
    assert result.shape == expected.shape
    assert result.dtype == getattr(np.fft, name)(np.ones((2,) * a.ndim, a.dtype)).dtype
    axes = options.get("axes", range(a.ndim)) if name in MANY_AXES else [options.get("axis", -1)]
    lengths = [expected.shape[axis] for axis in axes]
    if name in FROM_REAL:
        lengths[-1] = options.get("n") or options.get("s", [a.shape[axes[-1]]])[-1]
    bound = 2 * np.finfo(result.dtype).eps * max(math.log2(math.prod(lengths)), 1)
    bound *= 1 if all(map(is_smooth, lengths)) else 3

    def norm(z):
        return np.sqrt(np.sum(abs(z) ** 2, axis=tuple({axis % a.ndim for axis in axes})))

    assert np.all(norm(host(result) - expected) <= bound * norm(expected)), (name, a.shape, options)


def check_length(rng, device, name, n, precision, before=(3,), after=()):
    stored = n // 2 + 1 if name in ("irfft", "hfft") else n
    a = signal(rng, name, (*before, stored, *after), precision)
    check(name, a, xp.asarray(a, device=device), n=n, axis=len(before))


@pytest.fixture
def unrolled(monkeypatch):
    """Small transforms take the kernels that large ones do."""
    monkeypatch.setattr(plan, "UNROLL_FROM", 1)
    plan.plan.cache_clear()
    yield
    plan.plan.cache_clear()


@pytest.mark.numeric
@pytest.mark.parametrize("precision", FLOATS)
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_lengths(device, rng, name, precision):
    """Both sides of the largest radix and of one workgroup's room, odd and even."""
    short = [*range(1, 19), 127, 131, 254, 262, 360, 1009, 1024, 1029, 2048, 2058, 2187]
    for n in [*short, 4096, 4116, 10_007, 127 * 113]:
        check_length(rng, device, name, n, precision)


@pytest.mark.portable
@pytest.mark.parametrize("precision", FLOATS)
def test_every_route_on_any_adapter(gpu, rng, precision):
    for name in ["fft", "rfft", "irfft"]:
        for n in [12, 15, 2500]:
            check_length(rng, gpu, name, n, precision, before=(2,))
    check_length(rng, gpu, "ifft", 131, precision)


@pytest.mark.numeric
@pytest.mark.parametrize(
    ("name", "n", "precision", "after"),
    [
        ("fft", 8, "float32", ()),
        ("fft", 2 * 31, "float64", ()),
        ("ifft", 4096, "float64", ()),
        ("fft", 16384, "float32", ()),
        ("ifft", 7 * 12, "float32", (19,)),
        ("fft", 64 * 37, "float32", (9,)),
        ("rfft", 1000, "float32", ()),
        ("rfft", 8192, "float64", ()),
        ("rfft", 45, "float32", ()),
        ("rfft", 2 * 7 * 11, "float32", ()),
        ("rfft", 2 * 8 * 7, "float32", ()),
        ("rfft", 72, "float32", (9,)),
        ("irfft", 600, "float64", ()),
        ("irfft", 45, "float32", (9,)),
    ],
)
def test_unrolled_kernels(gpu, rng, unrolled, name, n, precision, after):
    check_length(rng, gpu, name, n, precision, after=after)


@pytest.mark.portable
def test_unrolled_kernels_in_little_room(gpu, rng, unrolled):
    check_length(rng, gpu, "rfft", 8192, "float32")
    check_length(rng, gpu, "ifft", 360, "float32", after=(9,))


@pytest.mark.parametrize("precision", FLOATS)
def test_large_transforms(gpu, rng, precision):
    cases = [("fft", (), plan.UNROLL_FROM, ())]
    if on_hardware():
        cases += [("ifft", (), 1 << 21, ()), ("fft", (), 1_000_003, ()), ("rfft", (), 10**6, ())]
        cases += [("irfft", (100,), 5000, ()), ("fft", (), 3000, (101,)), ("rfft", (99,), 4096, ())]
    for name, before, n, after in cases:
        check_length(rng, gpu, name, n, precision, before, after)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_norms_axes_and_lengths(device, rng, name):
    a = signal(rng, name, (5, 6, 9), "float32")
    x = xp.asarray(a, device=device)
    for axis in (0, 1, -1):
        for norm, n in zip([*NORMS, None], [None, 4, 14, 7]):
            check(name, a, x, axis=axis, norm=norm, **({"n": n} if n else {}))


@pytest.mark.parametrize("name", MANY_AXES)
def test_several_axes(device, rng, name):
    a = signal(rng, name, (5, 6, 8), "float64")
    x = xp.asarray(a, device=device)
    for norm in NORMS:
        check(name, a, x, norm=norm)
    check(name, a, x, axes=(2, 0))
    check(name, a, x, axes=(0, 0, 1))
    check(name, a, x, s=(9, 3), axes=(-1, 1))
    check(name, a, x, s=(2, 7, 12), axes=(0, 1, 2), norm="ortho")
    function = getattr(xp.fft, name)
    assert_same(function(x, s=(-1, -1), axes=(0, 2)), host(function(x, axes=(0, 2))))
    assert_same(function(x, s=(3, 4)), host(function(x, s=(3, 4), axes=(1, 2))))


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_views(device, rng, name):
    a = signal(rng, name, (4, 6, 41), "float32")
    x = xp.asarray(a, device=device)
    for key in [np.s_[::-1, :, ::-1], np.s_[1:, ::2, 1:], np.s_[:, 1, 3:39:3]]:
        check(name, a[key], x[key])
        check(name, a[key], x[key], axis=0)
    check(name, a.mT, x.mT)
    check(name, a * 2, x * 2)
    for shape in [(3, 6, 41), (4, 6, 10)]:
        key = np.s_[: 1 if shape[0] == 3 else 4, :, : 1 if shape[2] == 10 else 41]
        check(name, np.broadcast_to(a[key], shape), xp.broadcast_to(x[key], shape))
    assert_same(x, a)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("n", [2 * 131, 4116, 4125])
def test_long_strided_lines(gpu, rng, name, n):
    check_length(rng, gpu, name, n, "float32", before=(2,), after=(5,))


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes_follow_numpy(device, dtype):
    a = np.asarray([[1, 0, 3, 2], [0, 1, 1, 5]], dtype)
    x = xp.asarray(a, device=device)
    for name in ["fft", "irfft"] + ["rfft"] * (dtype not in COMPLEXES):
        assert_same(getattr(xp.fft, name)(x, n=4), getattr(np.fft, name)(a, n=4))


@pytest.mark.parametrize("n", [8, 9, 2 * 131, 131, 4116, 4125])
def test_real_signals_have_real_ends(device, rng, n):
    ends = [0, -1] if n % 2 == 0 else [0]
    spectrum = host(xp.fft.rfft(xp.asarray(sample(rng, n, "float32"), device=device))).copy()
    assert not spectrum[ends].imag.any()
    expected = host(xp.fft.irfft(xp.asarray(spectrum, device=device), n=n)).copy()
    spectrum.imag[ends] = 1e20
    assert_same(xp.fft.irfft(xp.asarray(spectrum, device=device), n=n), expected)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_nan_stays_in_its_line(device, rng, name):
    for n in (15, 16, 131):
        a = signal(rng, name, (3, n), "float32")
        a[1, 2] = np.nan
        result = host(getattr(xp.fft, name)(xp.asarray(a, device=device)))
        assert np.isnan(result).any(axis=1).tolist() == [False, True, False]


def test_empty_arrays(device):
    a = np.ones((0, 6), "float32")
    x = xp.asarray(a, device=device)
    for name in ONE_AXIS:
        assert_same(getattr(xp.fft, name)(x), getattr(np.fft, name)(a))
        padded = host(getattr(xp.fft, name)(x, n=4, axis=0))
        assert padded.shape == (3 if name in FROM_REAL else 4, 6) and not padded.any()
        with pytest.raises(ValueError, match=f"^{name}: axis 0 has size 0"):
            getattr(xp.fft, name)(x, axis=0)
    assert_same(xp.fft.fftn(xp.asarray(2.0, device=device)), np.complex128(2))


def test_frequencies(device):
    for name in ("fftfreq", "rfftfreq"):
        for n in (1, 2, 7, 10):
            assert_same(
                getattr(xp.fft, name)(n, d=0.3, device=device), getattr(np.fft, name)(n, 0.3)
            )
        single = getattr(xp.fft, name)(9, dtype=xp.float32, device=device)
        assert single.device == device
        assert_same(single, getattr(np.fft, name)(9).astype("float32"))


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(device, rng, name):
    a = sample(rng, (3, 4, 5), "int32")
    for axes in (None, -1, (0, 2), (2, 2)):
        result = getattr(xp.fft, name)(xp.asarray(a, device=device), axes=axes)
        assert_same(result, getattr(np.fft, name)(a, axes))
    assert_same(getattr(xp.fft, name)(xp.asarray(3, device=device)), np.int64(3))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda x: xp.fft.fft(np.ones(3))),
        (TypeError, lambda x: xp.fft.fft(x, n=2.5)),
        (TypeError, lambda x: xp.fft.rfft(x * 1j)),
        (TypeError, lambda x: xp.fft.fftn(x, s=(None, 2))),
        (TypeError, lambda x: xp.fft.fftfreq(4, dtype=xp.int32)),
        (TypeError, lambda x: xp.fft.fftfreq(4, d="1")),
        (ValueError, lambda x: xp.fft.fft(x, n=0)),
        (ValueError, lambda x: xp.fft.fft(x, n=1 << 70)),
        (ValueError, lambda x: xp.fft.fft(x, norm=["ortho"])),
        (ValueError, lambda x: xp.fft.irfft(x[:, :1])),
        (ValueError, lambda x: xp.fft.rfftn(x, axes=())),
        (ValueError, lambda x: xp.fft.fftn(x, s=(2,), axes=(0, 1))),
        (ValueError, lambda x: xp.fft.rfftfreq(4, d=0)),
        (IndexError, lambda x: xp.fft.fft(x[0, 0])),
        (IndexError, lambda x: xp.fft.fftshift(x, axes=2)),
        (MemoryError, lambda x: xp.fft.fft(x, n=10**15)),
    ],
)
def test_bad_arguments(device, error, call):
    with pytest.raises(error):
        call(xp.ones((2, 4), device=device))


def test_nothing_moves_and_new_lengths_compile_nothing(gpu):
    x = xp.ones((3, 5000), dtype=xp.complex64, device=gpu)
    xp.fft.fft(x, n=6)
    with counting(gpu) as used:
        for n in (7, 100, 127, 1000, 4913):
            xp.fft.ifft(x, n=n)
    assert used.kernels_compiled == 0
    with counting(gpu) as used:
        xp.evaluate(xp.fft.irfftn(xp.fft.rfftn(xp.real(x), s=(5, 262), axes=(0, 1))))
    assert used.uploaded_bytes == used.downloaded_bytes == used.host_syncs == 0


def test_one_launch_an_axis(gpu):
    x = xp.asarray(np.ones((20, 30, 40), "float32"), device=gpu)
    xp.fft.irfftn(xp.fft.rfftn(x))
    with counting(gpu) as used:
        xp.evaluate(xp.fft.irfftn(xp.fft.rfftn(x)))
    assert used.dispatches == 6


@pytest.mark.portable
@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_a_pending_input_is_computed_as_it_is_read(gpu, rng, monkeypatch, name):
    monkeypatch.setattr(launches, "FUSE_FROM", 1)
    for n, axis, count in [(30, 1, 1), (15, 0, 1), (4116, 1, None)]:
        a, b = signal(rng, name, (3, n), "float32"), sample(rng, n, "float32")
        a, b = (a, b) if axis else (a.T, b[:, None])
        x, y = xp.asarray(a, device=gpu), xp.asarray(b, device=gpu)
        stored = host(getattr(xp.fft, name)(xp.asarray(a[::-1] * b + 2, device=gpu), axis=axis))
        with counting(gpu) as used:
            fused = getattr(xp.fft, name)(x[::-1] * y + 2, axis=axis)
        assert count in (None, used.dispatches)
        assert_close(fused, stored, rtol=0, atol=1e-6 * abs(stored).max())


def test_every_kind_of_pending_input(gpu, paged, rng, monkeypatch):
    monkeypatch.setattr(launches, "FUSE_FROM", 1)
    a = sample(rng, (40, 300), "float64")
    for device in (gpu, paged):
        x = xp.asarray(a, device=device)
        check("fft", np.ones(12), xp.ones(12, device=device))
        check("rfft", np.arange(12.0)[::-1], xp.arange(12.0, device=device)[::-1])
        check("fft", np.roll(a[3], 7), xp.roll(x[3], 7))
        check("fft", a[:, 5:9] * 2, x[:, 5:9] * 2)
        check("rfft", a * 2, x * 2)


def test_an_unrolled_kernel_with_a_pending_input(gpu, rng, unrolled, monkeypatch):
    monkeypatch.setattr(launches, "FUSE_FROM", 1)
    a, gain = sample(rng, (60, 19), "complex64"), sample(rng, (60, 1), "float32")
    x = xp.asarray(a, device=gpu) * xp.asarray(gain, device=gpu)
    check("ifft", a * gain, x, axis=0)


def test_tables_are_bounded_and_released(monkeypatch):
    monkeypatch.setattr(tables, "_MAX_TABLES", 4)
    domain = xp.Domain()
    x = xp.asarray(np.ones(40, "complex64"), device=domain.gpu)
    held = [domain.stats().bytes_in_use]
    for n in range(2, 40):
        assert_close(xp.fft.fft(x, n=n)[0], np.complex64(n), rtol=0)
        held.append(domain.stats().bytes_in_use)
    assert held[0] < held[4] == held[-1]
    domain.release_memory()
    assert domain.stats().bytes_in_use == held[0]


def test_arrays_of_several_pages(paged, rng):
    rows = 70 * PAGE_BYTES // (8 * 600)  # more pages than lavapipe can bind
    check_length(rng, paged, "fft", 600, "float32", before=(rows,))
    check_length(rng, paged, "fft", 600, "float32", before=(), after=(rows,))
    check_length(rng, paged, "rfft", 600, "float32", before=(2, 40))
    check_length(rng, paged, "ifft", 2 * PAGE_BYTES // 8, "float32", before=())


def test_a_line_past_the_bindings_is_refused(paged):
    x = xp.ones(300 * PAGE_BYTES // 16, dtype=xp.complex128, device=paged)
    with pytest.raises(ValueError, match="too long for this device"):
        xp.fft.fft(x)
