"""Errors in ULP over the whole range, by the measure of scripts/accuracy.py."""

import mpmath
import numpy as np
import pytest
from support import COMPLEXES, FLOATS, assert_same, host, on_hardware

import array_api_gpu as xp
from scripts import accuracy

SIZE = 400_000 if on_hardware() else 8_000
CORRECTLY_ROUNDED = ["sqrt", "reciprocal", "multiply", "divide", "remainder"]
COMPLEX_FUNCTIONS = [name for name in accuracy.FUNCTIONS if name not in accuracy.REAL_ONLY]


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", accuracy.FUNCTIONS)
def test_real_functions(gpu, name, dtype):
    error, operands = accuracy.measure(name, dtype, SIZE, gpu)
    # The standard's functions are within 4 ULP; gelu is a product of four rounded factors.
    assert error <= (0.5 if name in CORRECTLY_ROUNDED else 8 if name == "gelu" else 4), operands


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("name", COMPLEX_FUNCTIONS)
def test_complex_functions(gpu, name, dtype):
    error, operands = accuracy.measure(name, dtype, SIZE, gpu)
    assert error <= 8, operands


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["sin", "tan"])
def test_angles_near_a_multiple_of_half_pi(gpu, name, dtype):
    worst = accuracy.WORST_ANGLES[np.dtype(dtype).itemsize]
    x = np.array([*worst, 182.212373908208, 1e22, 1e38, *np.arange(1, 200) * np.pi / 2], dtype)
    with mpmath.workprec(80):
        true = np.array([float(getattr(mpmath, name)(float(angle))) for angle in x], dtype)
    np.testing.assert_array_max_ulp(host(getattr(xp, name)(xp.asarray(x, device=gpu))), true, 2)


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["exp", "log", "pow"])
def test_the_commonest_functions_in_every_profile(gpu, name, dtype):
    error, operands = accuracy.measure(name, dtype, 2_000, gpu)
    assert error <= 4, operands


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
def test_scalar_exponents(device, rng, dtype):
    x = accuracy.reals(rng, SIZE, dtype)
    base = xp.asarray(x, device=device)
    for exponent in np.arange(-5, 5.5, 0.5).tolist():
        with np.errstate(all="ignore"):
            found = accuracy.errors("pow", [x, np.full_like(x, exponent)], host(base**exponent))
        assert found.max() <= 4, (exponent, x[found.argmax()])


@pytest.mark.numeric
def test_every_float32_fraction_has_the_right_root_and_inverse(gpu):
    stride = 1 if on_hardware() else 1051
    x = np.arange(0x3F800000, 0x40800000, stride, np.uint32).view(np.float32)
    assert_same(xp.sqrt(xp.asarray(x, device=gpu)), np.sqrt(x))
    assert_same(xp.reciprocal(xp.asarray(x, device=gpu)), 1 / x)


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", FLOATS)
def test_exact_results_are_exact(gpu, dtype):
    def on(values):
        return xp.asarray(np.asarray(values, dtype), device=gpu)

    k = np.arange(1, 4000, dtype=dtype)
    assert_same(on(7 * k) / on(k), np.full_like(k, 7))
    assert_same(xp.sqrt(on(k * k)), k)
    largest = np.finfo(dtype).max
    assert_same(on([largest]) / on([largest]), np.ones(1, dtype))
    exponents = np.arange(-120, 120, dtype=dtype)
    powers = np.array([2.0**n for n in range(-120, 120)], dtype)
    assert_same(xp.log2(on(powers)), exponents)
    assert_same(xp.pow(on(np.full(240, 2)), on(exponents)), powers)
    assert_same(xp.log10(on(10 ** np.arange(11))), np.arange(11, dtype=dtype))
    assert_same(xp.pow(on(np.full(11, 10)), on(range(11))), (10 ** np.arange(11)).astype(dtype))


@pytest.mark.numeric
@pytest.mark.parametrize(
    ("name", "dtype"), [("log", "float32"), ("log", "float64"), ("sqrt", "float32")]
)
def test_subnormal_operands_are_read_from_their_bits(gpu, name, dtype):
    x = np.finfo(dtype).smallest_subnormal * np.array([1, 3, 1000, 2**22 + 1], dtype)
    got = host(getattr(xp, name)(xp.asarray(x, device=gpu)))
    np.testing.assert_array_max_ulp(got, getattr(np, name)(x), 1)
