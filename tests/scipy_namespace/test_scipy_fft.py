"""`scipy.fft` against SciPy's."""

import itertools
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
from support import assert_close, host, sample

import array_api_gpu as xp
from array_api_gpu.scipy import fft
from array_api_gpu.scipy.fft import _cosine

sys.path.append(str(Path(__file__).parents[1] / "transforms"))
from differences import check_gradients

NORMS = (None, "ortho", "forward")
COSINES = ("dct", "idct", "dst", "idst")
FOURIERS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")


def values(*shape, dtype="float64"):
    return sample(np.random.default_rng(0), shape, dtype)


def check(name, x, device="cpu", **options):
    """The transform of a strided copy of `x`."""
    expected = getattr(scipy.fft, name)(x, **options)
    strided = xp.asarray(np.repeat(x[::-1], 2, axis=0), device=device)[::-2]
    tolerance = 30 * np.finfo(expected.dtype).eps * np.nanmax(abs(expected), initial=0)
    assert_close(getattr(fft, name)(strided, **options), expected, 0, tolerance)


@pytest.mark.parametrize("name", FOURIERS)
def test_fourier_transforms(name):
    for dtype, norm in zip(("float32", "int16", "float64"), NORMS):
        x = values(4, 5, 6, dtype=dtype)
        x = x + 1j * x[::-1] if name in ("ifft", "irfft", "hfft") else x
        check(name, x, n=7, axis=1, norm=norm, workers=-1)
        check(name + "2", x, norm=norm)
        check(name + "n", x, s=(3, 8), axes=(2, 0), norm=norm)
        check(name + "n", x, s=(-1, 5))
    check(name, values(0, 4))


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
@pytest.mark.parametrize("name", COSINES)
def test_cosine_and_sine_transforms(name, kind):
    for n, norm, orthogonalize in itertools.product((2, 7), NORMS, (None, False, True)):
        check(name, values(n), type=kind, norm=norm, orthogonalize=orthogonalize)
    for dtype in ("float16", "float32", "complex64", "complex128", "int8"):
        check(name, values(5, 3, dtype=dtype), type=kind, n=8, axis=0, norm="ortho")
        check(name + "n", values(3, 4, 5, dtype=dtype), type=kind, s=(4, 6), axes=(2, 0))
    check(name, values(0, 4), type=kind)
    if kind > 1 or "dst" in name:
        check(name, values(1), type=kind, norm="ortho")


@pytest.mark.parametrize("kind", [2, 3, 4])
def test_paired_lines_share_nothing_that_should_stay_apart(kind, monkeypatch):
    monkeypatch.setattr(_cosine, "_PAIRED_FROM", 0)
    x = values(5, 3, 4)
    check("dstn", x, type=kind, norm="ortho")
    check("dctn", x[:1, :1], type=kind)
    x[2, 1, 1] = np.nan
    check("dctn", x, type=kind, axes=(0, 2))
    check("dct", x, type=kind)


@pytest.mark.portable
@pytest.mark.numeric
def test_a_prime_length_in_kernels(gpu, monkeypatch):
    monkeypatch.setattr(_cosine, "_PAIRED_FROM", 0)
    check("dctn", values(131, 7, dtype="float32"), gpu)


@pytest.mark.parametrize("kind", [1, 3, 4])
def test_the_other_types_in_kernels(gpu, kind):
    check("dst", values(3, 7, dtype="float32"), gpu, type=kind, norm="ortho")


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
def test_derivatives(kind, monkeypatch):
    monkeypatch.setattr(_cosine, "_PAIRED_FROM", 0)

    def transforms(x):
        return fft.dctn(x, kind, norm="ortho") ** 2, fft.idst(x, kind), fft.hfftn(x)

    check_gradients(transforms, values(3, 4), device="cpu")


def test_helpers():
    for real, n in itertools.product((False, True), [*range(200), 4001, 10**9 + 7]):
        assert fft.next_fast_len(n, real) == scipy.fft.next_fast_len(n, real)
    assert_close(fft.rfftfreq(9, 0.1, device="cpu"), scipy.fft.rfftfreq(9, 0.1), 1e-15)
    assert_close(fft.fftfreq(9, 0.1, xp=xp), scipy.fft.fftfreq(9, 0.1), 1e-15)
    assert host(fft.fftshift(xp.arange(5, device="cpu"))).tolist() == [3, 4, 0, 1, 2]


@pytest.mark.parametrize(
    ("name", "options", "error"),
    [
        ("dct", {"type": 5}, ValueError),
        ("dct", {"n": 0}, ValueError),
        ("dct", {"type": 1, "n": 1}, RuntimeError),
        ("idst", {"norm": "both"}, ValueError),
        ("dctn", {"axes": (0, 0)}, ValueError),
        ("fftn", {"s": (2, 2, 2)}, ValueError),
        ("fft", {"workers": 0}, ValueError),
        ("fft2", {"plan": 1}, NotImplementedError),
    ],
)
def test_errors_name_the_function(name, options, error):
    with pytest.raises(error, match=f"^{name}: "):
        getattr(fft, name)(xp.ones((2, 3), device="cpu"), **options)
