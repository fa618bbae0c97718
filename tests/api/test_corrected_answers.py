"""Inputs on which a release was wrong, on every device."""

import pickle

import numpy as np
import pytest
import scipy.special
from support import assert_close, assert_same, host

import array_api_gpu as xp


@pytest.mark.parametrize("rows", [20_000, 300_000])
def test_tall_least_squares_keeps_resolved_columns_and_finds_lost_rank(device, rows):
    t = np.linspace(0, 800, rows, dtype="float32")
    columns, right = [t, np.ones_like(t)], xp.asarray(2 * t + 50, device=device)
    fit = xp.linalg.lstsq(xp.asarray(np.stack(columns, 1), device=device), right)
    assert_close(fit.solution, np.float32([2, 50]), 1e-3)
    dependent = np.stack([*columns, 0.3 * t + 7], 1)
    assert int(xp.linalg.lstsq(xp.asarray(dependent, device=device), right).rank) == 2


def test_tall_float16_matrices_have_their_rank(device, rng):
    a = rng.normal(size=(1500, 3)).astype("float16")
    x = xp.asarray(a, device=device)
    assert int(xp.linalg.matrix_rank(x)) == 3
    assert_close(xp.linalg.lstsq(x, x[:, 1]).solution, np.float16([0, 1, 0]), 0, 1e-3)
    assert_close(xp.linalg.pinv(x) @ x, np.eye(3, dtype="float16"), 0, 2e-3)
    x[:, 2] = x[:, 0] - 0.3 * x[:, 1]
    assert int(xp.linalg.matrix_rank(x)) == 2


@pytest.mark.parametrize(("dtype", "gap"), [("float32", 30), ("float64", 50)])
def test_small_terms_survive_beside_a_dominant_one(device, dtype, gap):
    x, tiny = xp.asarray([0, -gap], dtype=dtype, device=device), np.exp(-gap).astype(dtype)
    assert_close(xp.special.logsumexp(x), tiny, 1e-5)
    assert_close(xp.nn.log_softmax(x)[0], -tiny, 1e-5)
    assert_close(
        xp.special.logsumexp(x, b=xp.asarray([1, -3], dtype=dtype, device=device)), -3 * tiny, 1e-5
    )
    assert_close(xp.special.logsumexp(0 * x, b=xp.exp(x)), tiny, 1e-5)
    assert_close(xp.special.logsumexp(0 * x), scipy.special.logsumexp(np.zeros(2, dtype)), 1e-6)


@pytest.mark.portable
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_whole_powers_of_complex_numbers_are_exact(device, dtype):
    z = np.array([-4 + 0j, 1 + 1j, 2 - 2j], dtype)
    x = xp.asarray(z, device=device)
    for power in (-2, 0, 1, 2, 4, 5.0, 7 + 0j):
        assert_same(x**power, z**power)
    assert_same(xp.sqrt(x**1)[0], np.array(2j, dtype))
    powers = np.array([[1], [-4], [6]], "int8")
    assert_same(x ** xp.asarray(powers, device=device), z**powers)
    assert_same((1e20 * x) ** -40, np.zeros(3, dtype))


def test_counts_seeds_and_spacings_may_be_arrays(device):
    five = xp.sum(xp.arange(9, device=device) > 3)
    for seed, plain in ((five, 5), ([five, 1], [5, 1]), (np.array(5), 5)):
        ours, theirs = (xp.random.default_rng(each, device=device) for each in (seed, plain))
        assert_same(ours.permutation(five), host(theirs.permutation(5)))
        assert_same(ours.choice(five, five), host(theirs.choice(5, 5)))
    assert_same(xp.fft.fftfreq(five, d=five / 10, device=device), np.fft.fftfreq(5, 0.5))


def test_einsum_takes_scalars_and_sums_an_ellipsis_away(device):
    a = np.arange(24, dtype="float32").reshape(2, 3, 4)
    x = xp.asarray(a, device=device)
    assert_same(xp.einsum("...ij,...ik->jk", x, x), np.einsum("bij,bik->jk", a, a))
    assert_same(xp.einsum(",ijk->k", 2.0, x), 2 * a.sum((0, 1)))


def test_an_in_place_operator_rebinds_what_numpy_gives_as_a_scalar(device):
    x = xp.asarray([1.0, 2.0], device=device)
    for scalar in (xp.min(x), x[0], xp.mean(x) - 0.5, x @ x / 5, xp.linalg.det(x[None, :1])):
        first = scalar
        scalar += 1
        assert (float(first), float(scalar)) == (1, 2)
    count = xp.sum(xp.arange(3, device=device))
    count /= 2
    count[...] = 2 * count
    assert float(count) == 3
    for array in (xp.asarray(1.0, device=device), xp.ones((), device=device), x[0, ...]):
        alias = array
        array += 1
        assert float(alias) == 2


def test_discard_is_refused_at_once():
    with pytest.raises(ValueError, match="line 1: discard"):
        xp.elementwise_kernel("fn f(x: f32) -> f32 { discard; return x; }", device="gpu")


@pytest.mark.parametrize("key", [b"dtype", b"shape", b"data", b"format", b"_draws"])
def test_a_damaged_pickle_says_so(key):
    stored = pickle.dumps((xp.ones(3), xp.random.default_rng(0)))
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(stored.replace(key, key.upper()))


def test_a_wrong_call_names_its_function_once():
    with pytest.raises(TypeError, match=r"^linspace\(\) missing"):
        xp.linspace(1)
