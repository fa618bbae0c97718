"""Convolution, resampling and spectra against SciPy's."""

import itertools
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from support import assert_close, assert_same, counting, host, sample

import array_api_gpu as xp
from array_api_gpu.scipy import signal
from array_api_gpu.scipy.signal._pieces import EXTENSIONS

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_gradients

MODES = ("full", "same", "valid")


def values(*shape, dtype="float64"):
    return sample(np.random.default_rng(sum(shape)), shape, dtype)


def check(name, *arguments, device="cpu", tolerance=200, **options):
    """A call in which each NumPy array is a strided array on the device."""

    def put(x):
        if not isinstance(x, np.ndarray):
            return x
        return xp.asarray(np.repeat(x[::-1], 2, axis=0), device=device)[::-2]

    with np.errstate(invalid="ignore"):
        expected = getattr(scipy.signal, name)(*arguments, **options)
    found = getattr(signal, name)(*map(put, arguments), **options)
    pairs = zip(found, expected, strict=True) if type(expected) is tuple else [(found, expected)]
    for y, wanted in pairs:
        if wanted.dtype.kind in "fc":
            scale = abs(wanted[np.isfinite(wanted)]).max(initial=0)
            assert_close(y, wanted, 0, tolerance * np.finfo(wanted.dtype).eps * scale)
        else:
            assert_same(y, wanted)


@pytest.mark.parametrize("method", ["direct", "fft", "auto"])
@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_convolutions(name, method):
    shapes = [((9,), (4,)), ((4,), (9,)), ((6,), (6,)), ((5, 6), (2, 3)), ((2, 1, 2), (3, 4, 5))]
    dtypes = [("float64", "float32"), ("complex64", "complex64"), ("float64", "complex128")]
    for (first, second), mode, (a, b) in itertools.product(shapes, MODES, dtypes):
        x, h = values(*first, dtype="float32").astype(a), values(*second, dtype=b)
        check(name, x, h.astype("float64") if b == "float32" else h, mode, method)
    check(name, np.arange(3), np.arange(11), "same", method)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "uint64"])
def test_integers_are_exact_by_any_method(dtype):
    for shapes, method in itertools.product(
        [[(300,), (200,)], [(5, 4), (2, 3)]], ("direct", "fft")
    ):
        x, h = (values(*shape, dtype=dtype) for shape in shapes)
        wide = scipy.signal.convolve(x.astype("uint64"), h.astype("uint64"), method="direct")
        found = signal.convolve(xp.asarray(x, device="cpu"), h, method=method)
        assert_same(found, wide.astype(dtype))


@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
def test_planar_convolutions(name):
    shapes = [((5, 6), (2, 3)), ((2, 3), (6, 8))]
    for (first, second), mode, boundary, dtype in itertools.product(
        shapes, MODES, ("fill", "wrap", "symm"), ("float32", "complex128", "int32")
    ):
        check(name, values(*first, dtype=dtype), values(*second, dtype=dtype), mode, boundary, 2)


@pytest.mark.parametrize("name", ["fftconvolve", "oaconvolve"])
def test_spectral_convolutions(name):
    for mode, dtype in itertools.product(MODES, ("float32", "complex128", "int16")):
        check(name, values(1001, dtype=dtype), values(12, dtype=dtype), mode)
        check(name, values(3, 2, dtype=dtype), values(700, 4, dtype=dtype), mode)
        check(name, values(2, 600, 1, dtype=dtype), values(1, 5, 3, dtype=dtype), mode, axes=1)
    check(name, values(0), values(3))


@pytest.mark.portable
@pytest.mark.numeric
def test_nan_spreads_as_in_scipy(device):
    x, h = values(12, 13, dtype="float32"), np.float32([[0, 1, 2], [3, 0, 0]])
    x[5, 6] = np.nan
    check("convolve2d", x, h, "same", device=device)
    check("convolve", x[5], h[0], device=device)
    check("convolve", x[0], np.float32([1, np.nan, np.inf]), device=device)
    check("resample_poly", np.concatenate([x.ravel(), x[:4].ravel()]), 3, 7, device=device)


@pytest.mark.parametrize("mode", EXTENSIONS)
def test_upfirdn(mode):
    for (up, down), taps in itertools.product([(1, 1), (3, 2), (4, 6), (9, 1)], (2, 31)):
        check("upfirdn", values(taps), values(5, 2), up, down, 0, mode, 1.5)
    check("resample_poly", values(30, dtype="float32"), 2, 3, padtype=mode)


def test_resampling():
    for dtype in ("float32", "complex128", "int16"):
        x = values(12, 7, dtype=dtype)
        check("upfirdn", values(4, dtype="complex64"), x, 2, 3)
        check("resample_poly", x, 6, 4, axis=1)
        check("resample_poly", x, 5, 5)
        check("resample_poly", x.real, 1, 2, window=[0.25, 0.5, 0.25], padtype="median")
        for num, axis in itertools.product((1, 4, 7, 12, 15, 16), (0, 1)):
            check("resample", x, num, axis=axis)
    check("resample", values(8), 12, np.arange(8.0), window="hann")
    check("resample", values(8), 5, window=values(8), domain="freq")
    check("resample_poly", values(0, 9), 2, 3, axis=1)
    for n, dtype in [(None, "float32"), (5, "int8"), (12, "float64")]:
        check("hilbert", values(8, 3, dtype=dtype), n, 0)


def test_trends():
    for dtype in ("float32", "int32"):
        x = values(20, 3, dtype=dtype)
        check("detrend", x, 0, bp=[1, 9])
        check("detrend", x, type="constant")
        for mode, size, deriv in itertools.product(("interp", "mirror"), (6, 9), (0, 2, 4)):
            check("savgol_filter", x, size, 3, deriv, 0.5, 0, mode)
    x = values(30)
    x[15] = np.nan
    check("savgol_filter", x, 5, 2)


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int16", "int64"])
def test_spectra(dtype):
    x, sided = values(90, 2, dtype=dtype), {"return_onesided": dtype != "complex128", "axis": 0}
    x = x // 4 if x.dtype.kind == "i" else x  # SciPy's odd extension would overflow
    check("welch", x, 5.0, nperseg=16, **sided)
    check("welch", x, 1, np.hamming(9), None, 2, 13, "linear", scaling="spectrum", **sided)
    check("csd", x, x[:70] * x[20:], nperseg=16, average="median", **sided)
    check("periodogram", x, nfft=64, **sided)
    for mode in ("psd", "complex", "magnitude"):
        check("spectrogram", x, 2.0, nperseg=17, mode=mode, **sided)
    for boundary in ("even", "odd", "constant", "zeros", None):
        options = {"nperseg": 15, "noverlap": 11, "boundary": boundary, "padded": False}
        check("stft", x, scaling="psd", **options, **sided)


def test_phases_inverses_and_empty_signals():
    x = values(64, dtype="complex128")
    check("spectrogram", x, nperseg=8, return_onesided=False, mode="phase")
    check("stft", x.real, nperseg=10)
    z = values(9, 2, 6, dtype="complex64")
    check("istft", z, 3.0, noverlap=11, freq_axis=0)
    check("istft", z, window=np.hamming(9), input_onesided=False, time_axis=1, freq_axis=0)
    for name in ("welch", "periodogram", "stft"):
        assert {y.shape for y in getattr(signal, name)(xp.ones((2, 0), device="cpu"))} == {(2, 0)}
    assert_same(signal.get_window("hann", 8, device="cpu"), scipy.signal.get_window("hann", 8))


@pytest.mark.numeric
def test_each_mechanism_in_kernels(gpu):
    x = values(2, 100, dtype="float32")
    check("welch", x, nperseg=16, device=gpu)
    check("istft", values(9, 6, dtype="complex64"), noverlap=12, device=gpu)
    check("upfirdn", x[0, :5], x, 7, 2, mode="antireflect", device=gpu)
    check("convolve", values(9, 5, dtype="int32"), values(2, 3, dtype="int32"), device=gpu)


def test_designed_filters_are_not_uploaded_and_nothing_waits(gpu):
    x = xp.asarray(values(2, 100, dtype="float32"), device=gpu)
    with counting(gpu) as counts:
        xp.evaluate(signal.welch(x, nperseg=16)[1], signal.resample_poly(x[0], 3, 7))
    assert (counts.uploaded_bytes, counts.host_syncs) == (0, 0)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x, h: signal.upfirdn(h, x, 4, 6), [(2, 9), (7,)]),
        (lambda x, h: signal.resample_poly(x, 5, 2, window=h, padtype="reflect"), [(6,), (3,)]),
        (lambda x, h: signal.correlate(x, h, "same"), [(7,), (4,)]),
        (lambda x, h: signal.convolve2d(x, h, boundary="symm"), [(4, 3), (2, 2)]),
        (lambda x, w: signal.welch(x, window=w)[1], [(12,), (4,)]),
        (lambda x, w: signal.istft(signal.stft(x, 1, w, 4)[2] ** 2, 1, w)[1], [(9,), (4,)]),
    ],
)
def test_derivatives_for_signals_and_taps(function, shapes):
    check_gradients(function, *[values(*shape) for shape in shapes], device="cpu")


def test_the_polyphase_kernel_is_its_own_transpose(gpu):
    def slope(device):
        x, h = (xp.asarray(values(n, dtype="float32"), device=device) for n in (20, 7))
        return xp.grad(lambda x: xp.sum(signal.resample_poly(x, 2, 5, window=h) ** 2))(x)

    assert_close(slope(gpu), host(slope("cpu")), 1e-5, 1e-5)


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("convolve", ([1, 2], "middle"), ValueError),
        ("correlate", ([[1]],), ValueError),
        ("convolve", ([],), ValueError),
        ("convolve2d", ([1],), ValueError),
        ("choose_conv_method", ([1], "full", True), NotImplementedError),
        ("resample_poly", (0, 1), ValueError),
        ("resample_poly", (10**9, 7), ValueError),
        ("resample", (0,), ValueError),
        ("hilbert", (0,), ValueError),
        ("detrend", (0, "cubic"), ValueError),
        ("savgol_filter", (11, 2), ValueError),
        ("welch", (1, "hann", 4, 4), ValueError),
        ("stft", (1, "hann", 4, 2, 3), ValueError),
        ("istft", (), ValueError),
    ],
)
def test_errors_name_the_function(name, arguments, error):
    with pytest.raises(error, match=f"^{name}: "):
        getattr(signal, name)(xp.ones(8, device="cpu"), *arguments)


def test_warnings():
    with pytest.warns(UserWarning, match="greater than the input length"):
        signal.welch(xp.ones(8, device="cpu"))
    with pytest.warns(UserWarning, match="NOLA"):
        signal.istft(xp.ones((5, 40), device="cpu"), noverlap=0)


def two_operands(name):
    return lambda a: getattr(signal, name)(a, a[:2, :3])


OF_A_MATRIX = {
    **{name: two_operands(name) for name in signal.__all__ if "conv" in name or "corr" in name},
    "choose_conv_method": lambda a: a * len(signal.choose_conv_method(a, a)),
    "upfirdn": lambda a: signal.upfirdn(a[0], a, 2, 3),
    "resample_poly": lambda a: signal.resample_poly(a, 2, 3, padtype="line"),
    "resample": lambda a: signal.resample(a, 6, window="hann"),
    "hilbert": signal.hilbert,
    "detrend": signal.detrend,
    "savgol_filter": lambda a: signal.savgol_filter(a, 5, 2),
    "periodogram": signal.periodogram,
    "welch": lambda a: signal.welch(a, nperseg=4, average="median"),
    "csd": lambda a: signal.csd(a, a[0], window=a[1, :4]),
    "spectrogram": lambda a: signal.spectrogram(a, nperseg=4),
    "stft": lambda a: signal.stft(a, nperseg=4, boundary="even"),
    "istft": signal.istft,
}


@pytest.mark.parametrize("name", OF_A_MATRIX)
def test_a_compiled_batch_agrees_with_a_loop(name):
    f, stack = OF_A_MATRIX[name], xp.asarray(values(4, 4, 8), device="cpu")
    rows = [[host(y) for y in xp.tree.leaves(f(a))] for a in stack]  # the last are compiled too
    for y, expected in zip(xp.tree.leaves(xp.jit(xp.vmap(f))(stack)), zip(*rows), strict=True):
        assert_close(y, np.stack(expected), 1e-9, 1e-9)
