"""Matrix products in emulated float64, which are summed in float32 digits."""

import dataclasses
from fractions import Fraction

import numpy as np
import pytest
from support import PAGE_BYTES, counting, host

import array_api_gpu as xp
from array_api_gpu._gpu.contraction import matmul_into, sliced

M, K, N = 37, 75, 45
UNIT = Fraction(1, 2**53)


@pytest.fixture(scope="module")
def emulated():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sliced, "SLICE_FROM", 1)
        yield xp.Domain(portable=True).gpu


def product(device, a, b):
    x, y = xp.asarray(a, device=device), xp.asarray(b, device=device)
    with xp.profile() as profile:
        result = host(x @ y)
    assert "sliced" in str(profile)
    return result


def exact(x):
    """As whole multiples of 2^-1074."""
    return np.frompyfunc(lambda value: int(Fraction(value) * 2**1074), 1, 1)(x)


def within(result, a, b, units):
    """Where the error is at most `units` roundoffs of the terms' sizes, and one underflow."""
    a, b = exact(a), exact(b)
    error = abs(exact(result) * 2**1074 - a @ b)
    return error <= units * UNIT * (abs(a) @ abs(b)) + 2**1073


def assert_accurate(result, a, b):
    """Each element keeps the digits' bound, or has the bits of a sum that rounds every term."""
    for i, j in np.argwhere(~within(result, a, b, Fraction(1 + 0.63 * len(b) ** 0.5))):
        total = 0.0
        for x, y in zip(a[i], b[:, j]):
            total = float(Fraction(x) * Fraction(y) + Fraction(total))
        assert result[i, j] == total


def whole(rng, shape, dtype="float64"):
    real, imag = rng.integers(-(2**20), 2**20, (2, *shape))
    return (real + 1j * imag if dtype == "complex128" else real).astype(dtype)


@pytest.mark.numeric
@pytest.mark.parametrize("spread", [0, 400])
def test_a_sum_is_rounded_once_however_rows_and_columns_are_scaled(emulated, rng, spread):
    a = np.ldexp(rng.uniform(0.5, 1, (M, K)), rng.integers(-spread, spread + 1, (M, 1)))
    b = np.ldexp(rng.uniform(0.5, 1, (K, N)), rng.integers(-spread, spread + 1, N))
    a[::2] *= -1
    assert within(product(emulated, a, b), a, b, Fraction(21, 20)).all()


@pytest.mark.parametrize("spread", [0, 8, 30, 400])
@pytest.mark.parametrize("shapes", [((M, K), (K, N)), ((1, K), (K, 1))])
def test_badly_scaled_factors_keep_the_componentwise_bound(emulated, rng, spread, shapes):
    left, right = (rng.integers(-spread, spread + 1, shape) for shape in shapes)
    a = np.ldexp(rng.normal(size=(M, K)), left)
    b = np.ldexp(rng.normal(size=(K, N)), right if right.size > K else -left.T)
    assert_accurate(product(emulated, a, b), a, b)


@pytest.mark.parametrize("left, right", [(-530, -530), (-1060, 900), (-900, -900), (1020, -9)])
def test_the_ends_of_the_range(emulated, rng, left, right):
    a, b = np.ldexp(rng.normal(size=(M, K)), left), np.ldexp(rng.normal(size=(K, N)), right)
    assert_accurate(product(emulated, a, b), a, b)


def test_infinities_nan_and_overflow(emulated, rng):
    a, b = whole(rng, (M, K)), whole(rng, (K, N))
    a[1, 3], a[2, 74], a[4, :2], b[9, 44], b[5, 6] = np.inf, np.nan, np.inf, -np.inf, np.nan
    a[7], b[:, 8], b[3, 10] = 0, 0, 0
    a[11], b[:, 12], b[:, 13] = 2.0**600, 2.0**600, -(2.0**600)
    with np.errstate(all="ignore"):
        expected = (a[:, :, None] * b).sum(axis=1)
    np.testing.assert_array_equal(product(emulated, a, b), expected)


def test_selecting_columns_changes_no_bit(emulated, rng):
    a = np.ldexp(rng.normal(size=(M, K)), rng.integers(-12, 1, (M, K)))
    columns = rng.integers(K, size=N)
    np.testing.assert_array_equal(product(emulated, a, np.eye(K)[:, columns]), a[:, columns])


def test_terms_that_cancel_give_positive_zero(emulated, rng):
    a, b = np.tile(whole(rng, (M, 30)), 2), whole(rng, (30, N))
    assert not product(emulated, a, np.vstack([b, -b])).view("int64").any()


@pytest.mark.parametrize("depth", [16, 33, 1000])
def test_the_largest_digits_do_not_overflow_their_places(emulated, depth):
    value = 1 - sum(2.0**-place for place in (9, 18, 27, 36, 45))
    a, b = np.full((64, depth), value), np.full((depth, 64), -value)
    result = product(emulated, a, b)
    assert np.all(result == result[0, 0])
    assert within(result[:1, :1], a[:1], b[:, :1], 3).all()


def test_a_long_sum_can_be_redone_for_every_element(emulated, rng):
    a, b = whole(rng, (32, 8200)), whole(rng, (8200, 128))
    a[:, ::100], b[::100] = 2.0**200, 0
    np.testing.assert_array_equal(product(emulated, a, b), a @ b)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_stacks_and_views(emulated, rng, dtype):
    a, b = whole(rng, (3, K, 2 * M), dtype), whole(rng, (3, N + 1, K), dtype)
    x, y = xp.asarray(a, device=emulated), xp.asarray(b, device=emulated)
    for form in (
        lambda a, b: a.mT[:, ::-2] @ b.mT[..., 1:],
        lambda a, b: b @ a[1],
        lambda a, b: 2 * (b[0] @ b[0].mT) + 1,
    ):
        np.testing.assert_array_equal(host(form(x, y)), form(a, b))


def test_each_part_of_a_complex_product_keeps_the_bound(emulated, rng):
    a, b = (rng.normal(size=shape) + 1j * rng.normal(size=shape) for shape in [(M, K), (K, N)])
    a.imag[::2] *= 1e-30
    b.imag[:, ::2] *= 1e-30
    result, parts = product(emulated, a, b), np.hstack([a.real, a.imag])
    assert within(result.real, parts, np.vstack([b.real, -b.imag]), 13).all()
    assert within(result.imag, parts, np.vstack([b.imag, b.real]), 13).all()


def test_operands_of_other_dtypes(emulated, rng):
    a, b = whole(rng, (M, K), "float32"), whole(rng, (K, N))
    np.testing.assert_array_equal(product(emulated, a, b), a @ b)


@pytest.mark.parametrize("dtype, lower", [("float64", False), ("complex128", True)])
def test_an_update_in_place_touches_only_its_block(emulated, rng, dtype, lower):
    a = whole(rng, (111, 111), dtype)
    x = xp.asarray(a, device=emulated)
    rest, panel = slice(40, -1), slice(0, 40)
    left, out = x[rest, panel]._tensor, x[rest, rest]._tensor
    matmul_into(out, left, left.mT, alpha=-1, beta=2, conj_b=True, lower=lower)
    result, before = host(x), a[rest, rest].copy()
    a[rest, rest] = 2 * before - a[rest, panel] @ a[rest, panel].conj().T
    if lower:
        skipped = np.triu(result[rest, rest] == before, 1)
        a[rest, rest][skipped] = before[skipped]
    np.testing.assert_array_equal(result, a)


def test_a_card_splits_a_long_inner_axis(emulated, rng):
    backend, hardware = emulated._backend, emulated._backend.hardware
    a, b = whole(rng, (M, 1001)), whole(rng, (1001, N))
    backend.use(dataclasses.replace(hardware, software=False))
    try:
        with counting(emulated) as counts:
            result = product(emulated, a, b)
    finally:
        backend.use(hardware)
    np.testing.assert_array_equal(result, a @ b)
    assert counts.dispatches == 2


def test_operands_of_several_pages(rng, monkeypatch):
    monkeypatch.setenv("ARRAY_API_GPU_PAGE_BYTES", str(PAGE_BYTES))
    a, b = whole(rng, (3 * PAGE_BYTES // (8 * K), K)), whole(rng, (K, 16))
    monkeypatch.setattr(sliced, "SLICE_FROM", 1)
    np.testing.assert_array_equal(product(xp.Domain(portable=True).gpu, a, b), a @ b)
