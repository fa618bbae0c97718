"""Recursive filters against SciPy, and against a loop in extended precision."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.signal as reference
from support import host, sample

import array_api_gpu as xp
from array_api_gpu.scipy import signal

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_gradients

SOS = reference.butter(8, 0.2, output="sos")
B, A = reference.butter(4, 0.2)


def compare(name, device, *args, tolerance=1e-11, **options):
    """The last positional argument is the signal."""
    expected = getattr(reference, name)(*args, **options)
    found = getattr(signal, name)(*args[:-1], xp.asarray(args[-1], device=device), **options)
    for ours, theirs in zip(xp.tree.leaves(found), xp.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(host(ours), theirs, tolerance, tolerance, strict=True)


@pytest.mark.portable
@pytest.mark.numeric
@pytest.mark.parametrize("length", [1, 128, 129, 1000, 70_001])
def test_sections_with_a_state(device, rng, length):
    x, zi = sample(rng, (2, length), "float32"), sample(rng, (4, 2, 2), "float32")
    compare("sosfilt", device, SOS.astype("float32"), x, zi=zi, tolerance=2e-4)


def test_axes_strides_and_long_cascades(device, rng):
    x = sample(rng, (300, 3, 5), "float64")
    compare("sosfilt", device, SOS, x, axis=0, zi=sample(rng, (4, 2, 3, 5), "float64"))
    compare("sosfilt", "cpu", np.tile(SOS, (3, 1)), x, axis=1, zi=np.ones((12, 300, 2, 5)))
    found = signal.sosfilt(SOS, xp.asarray(x, device=device)[::-1, 1, 2])
    np.testing.assert_allclose(host(found), reference.sosfilt(SOS, x[::-1, 1, 2]), atol=1e-12)


def test_complex_data_and_coefficients(device, rng):
    x, turn = sample(rng, (2, 700), "complex128"), np.exp(0.7j * np.arange(3))
    compare("sosfilt", device, SOS, x, zi=sample(rng, (4, 2, 2), "complex128"))
    compare("sosfilt", device, reference.butter(4, 0.02, output="sos") * np.tile(turn, 2), x)


@pytest.mark.parametrize(("zeros", "poles"), [(1, 1), (6, 1), (1, 3), (5, 3), (50, 3), (2, 33)])
@pytest.mark.parametrize("dtype", ["float64", "complex128", "int16"])
def test_orders(rng, zeros, poles, dtype):
    b, a = rng.normal(size=zeros), np.r_[2, rng.normal(size=poles - 1) / poles]
    x = (9 * rng.normal(size=(40, 3))).astype(dtype)
    compare("lfilter", "cpu", b, a, x, axis=0)
    compare("lfilter", "cpu", b, a, x, axis=0, zi=rng.normal(size=(max(zeros, poles) - 1, 1)))


def exactly(sections, x):
    x = list(x.astype(np.longdouble))
    for b, a in sections:
        b, a, z = b.astype(np.longdouble), a.astype(np.longdouble), np.zeros(len(a), np.longdouble)
        for t, value in enumerate(x):
            x[t] = b[0] * value + z[0]
            z[:-1] = z[1:] + b[1:] * value - a[1:] * x[t]
    return np.array(x)


@pytest.mark.numeric
@pytest.mark.parametrize(
    ("order", "cutoff", "form", "dtype"),
    [(8, 1e-3, "sos", "f8"), (8, 1e-3, "sos", "f4"), (4, 0.01, "ba", "f8")],
)
def test_narrow_filters_are_as_accurate_as_scipys(gpu, rng, order, cutoff, form, dtype):
    x = (1 + rng.normal(size=8000)).astype(dtype)
    design = np.array(reference.butter(order, cutoff, output=form), dtype)
    name, args = ("sosfilt", [design]) if form == "sos" else ("lfilter", design)
    truth = exactly(design.reshape(-1, 2, 3) if form == "sos" else [design], x)
    ours = host(getattr(signal, name)(*args, xp.asarray(x, device=gpu)))
    theirs = getattr(reference, name)(*args, x)
    assert abs(ours - truth).max() <= 3 * abs(theirs - truth).max()


@pytest.mark.numeric
def test_nan_spoils_only_what_follows(device, rng):
    x = sample(rng, (2, 9000), "float64")
    x[0, 700] = np.nan
    compare("sosfilt", device, SOS, x)
    compare("lfilter", "cpu", B, 1, x)


@pytest.mark.numeric
def test_an_unstable_filter_is_finite_for_as_long_as_scipys(device):
    x = np.zeros((3, 40_000))
    x[0, 39_000], x[1, 0] = 1, 1e-280
    sos = np.r_[SOS[:3], [[1, 0, 0, 1, -1.033, 0]]]
    found, expected = (
        host(signal.sosfilt(sos, xp.asarray(x, device=device))),
        reference.sosfilt(sos, x),
    )
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(found, expected, 1e-9)


@pytest.mark.parametrize("padtype", ["odd", "even", "constant", None])
@pytest.mark.parametrize("padlen", [None, 0, 59])
def test_both_directions(rng, padtype, padlen):
    x, options = sample(rng, (2, 60, 3), "float64"), {"padtype": padtype, "padlen": padlen}
    compare("filtfilt", "cpu", B, A, x, axis=1, **options)
    compare("filtfilt", "cpu", B, 2, x, axis=1, **options)
    compare("sosfiltfilt", "cpu", reference.butter(5, 0.3, output="sos"), x, axis=1, **options)


@pytest.mark.parametrize("zero_phase", [True, False])
@pytest.mark.parametrize("ftype", ["iir", "fir", reference.dlti(B, A), reference.dlti(B * 1j, A)])
def test_decimate(rng, ftype, zero_phase):
    for dtype, tolerance in ("float32", 1e-4), ("int32", 1e-10):
        x, options = (9 * rng.normal(size=(100, 2))).astype(dtype), {"zero_phase": zero_phase}
        found = host(signal.decimate(xp.asarray(x, device="cpu"), 3, None, ftype, 0, **options))
        expected = reference.decimate(x, 3, None, ftype, 0, **options)
        np.testing.assert_allclose(found, expected, tolerance, tolerance, strict=True)


def test_empty_signals_keep_their_state(device):
    y, zf = signal.lfilter(B, A, xp.zeros((2, 0), device=device), zi=np.ones((2, 4)))
    assert y.shape == (2, 0)
    assert zf.tolist() == [[1] * 4] * 2
    assert signal.sosfiltfilt(SOS, xp.zeros((0, 50), device=device)).shape == (0, 50)
    assert signal.lfilter(B, 1, xp.zeros((0, 5), device=device)).shape == (0, 5)


def test_lists_and_integers_follow_the_default_dtype():
    with xp.default_dtype(xp.float32):
        assert signal.lfilter([1], [1, 0.5], xp.arange(3, device="cpu")).dtype == xp.float32


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: signal.lfilter(B, [0, 1], x), ValueError, "must not be zero"),
        (lambda x: signal.lfilter(B, np.ones(34), x), ValueError, "limit is 32"),
        (lambda x: signal.lfilter([], A, x), ValueError, "non-empty"),
        (lambda x: signal.lfilter(B, A, x, zi=[0]), ValueError, "shape for zi"),
        (lambda x: signal.sosfilt(2 * SOS, x), ValueError, "all ones"),
        (lambda x: signal.sosfilt(SOS, x, zi=[0]), ValueError, "zi shape"),
        (lambda x: signal.sosfiltfilt(SOS, x), ValueError, "padlen, which is 27"),
        (lambda x: signal.filtfilt(1, [1, -1], x), xp.linalg.LinAlgError, "pole at 1"),
        (lambda x: signal.filtfilt(B, A, x, method="gust"), NotImplementedError, "gust"),
        (lambda x: signal.decimate(x, 0), ValueError, "positive"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones(20, device="cpu"))


def sections(taps, x, zi):
    ones = xp.ones_like(taps[:, :1])
    return signal.sosfilt(xp.concat([taps[:, :3], ones, taps[:, 3:]], axis=1), x, zi=zi)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_derivatives(rng, dtype):
    x, zi = sample(rng, (2, 9), dtype), sample(rng, (2, 2, 2), dtype)
    check_gradients(sections, 0.3 * sample(rng, (2, 5), dtype), x, zi, device="cpu")
    check_gradients(lambda x, zi: signal.sosfilt(SOS[2:], x, zi=zi), x, zi, device="cpu", order=1)
    check_gradients(lambda *xs: signal.filtfilt(*xs, padlen=3), B, A, x, device="cpu", order=1)


def test_each_member_has_its_own_filter_on_the_gpu(gpu, rng):
    stack = np.stack([reference.butter(8, cutoff, output="sos") for cutoff in (0.02, 0.3)])
    x = sample(rng, (3, 400), "float64")
    run = xp.jit(xp.vmap(lambda sos, x: signal.sosfiltfilt(sos, x, padlen=9), (0, None)))
    found = run(xp.asarray(stack, device=gpu), xp.asarray(x, device=gpu))
    expected = [reference.sosfiltfilt(sos, x, padlen=9) for sos in stack]
    np.testing.assert_allclose(host(found), expected, atol=1e-10)


def test_derivatives_on_the_gpu(gpu, rng):
    x, zi = sample(rng, (2, 200), "float64"), sample(rng, (1, 2, 2), "float64")
    check_gradients(sections, SOS[1:2, [0, 1, 2, 4, 5]], x, zi, device=gpu, order=1)
