"""The generator is Philox, draws alike on every device, and has the right distributions."""

import collections
import itertools
import pickle

import numpy as np
import pytest
import scipy.stats
from support import INTEGERS, PAGE_BYTES, assert_close, assert_same, counting, host, on_hardware

import array_api_gpu as xp
from array_api_gpu._core import philox
from array_api_gpu._core.tensor import apply

COUNT = 1_000_000 if on_hardware() else 20_000
UNLIKELY = 1e-4

# Philox4x32-10 in Random123's kat_vectors: the counter, the key and the result.
VECTORS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


@pytest.fixture
def generator(device):
    return xp.random.default_rng(1, device=device)


@pytest.mark.portable
@pytest.mark.swiftshader
@pytest.mark.parametrize("words", VECTORS)
def test_published_vectors(device, words):
    (index, draw), (key,), (first, second) = (np.array(x, "<u4").view("<u8") for x in words)
    with np.errstate(over="ignore"):
        assert philox.philox(index, draw, key) == (first, second)
    counts = [0, 1, 3, 2**32 + 1, 2**63, 2**64 - 1]
    operands = (xp.asarray(np.uint64(x), device=device)._tensor for x in (index, draw, key, counts))
    fraction = int(first) << 64 | int(second)
    expected = [fraction * (count or 2**64) >> 128 for count in counts]
    assert_same(xp.Array(apply(philox.BELOW, *operands)), np.uint64(expected))


def exact_draws(device):
    generator = xp.random.default_rng([7, 2**70], device=device)
    return [
        generator.random((3, 67)),
        generator.random(201, dtype=xp.float32),
        generator.uniform(-3, 1e3, 201),
        generator.integers(-5, 2**40, 201),
        generator.integers(2**64, size=201, dtype=xp.uint64),
        generator.permutation(201),
        generator.choice(3, 201, p=[0.1, 0.6, 0.3]),
        generator.choice(10**12, 20, replace=False),
    ]


@pytest.mark.numeric
@pytest.mark.portable
@pytest.mark.swiftshader
def test_every_device_draws_the_same(gpu):
    for drawn, expected in zip(exact_draws(gpu), exact_draws("cpu")):
        assert_same(drawn, expected)
    ours, theirs = (xp.random.default_rng(3, device=device) for device in (gpu, "cpu"))
    for dtype, tolerance in [("float32", 2e-6), ("float64", 4e-15)]:
        expected = theirs.standard_normal(COUNT, dtype)
        assert_close(ours.standard_normal(COUNT, dtype), expected, tolerance)
    assert_close(ours.exponential(size=COUNT), theirs.exponential(size=COUNT), 1e-15)


def test_pages_and_fusion_do_not_change_a_draw(gpu, paged):
    whole, split = (xp.random.default_rng(5, device=d).random(PAGE_BYTES) for d in (gpu, paged))
    part = host(whole[::-3] + 0)
    assert_same(split, host(whole))
    assert_same(split[::-3], part)


def test_seeds_and_pickling(device, generator):
    first, second = host(generator.random(4)), host(generator.random(4))
    assert not set(first) & set(second)
    assert_same(xp.random.default_rng(np.random.SeedSequence(1), device=device).random(4), first)
    assert len({float(xp.random.default_rng(device=device).random()) for _ in range(2)}) == 2
    assert xp.random.default_rng(generator) is generator
    assert_same(pickle.loads(pickle.dumps(generator)).random(4), host(generator.random(4)))


@pytest.mark.parametrize(
    ("method", "arguments", "distribution"),
    [
        ("random", {}, scipy.stats.uniform()),
        ("random", {"dtype": "float32"}, scipy.stats.uniform()),
        ("uniform", {"low": -2, "high": 5}, scipy.stats.uniform(-2, 7)),
        ("standard_normal", {"dtype": "float32"}, scipy.stats.norm()),
        ("normal", {"loc": 3, "scale": 0.5}, scipy.stats.norm(3, 0.5)),
        ("exponential", {"scale": 4}, scipy.stats.expon(scale=4)),
    ],
)
def test_continuous_distributions(generator, method, arguments, distribution):
    x, y = (host(getattr(generator, method)(size=COUNT, **arguments)) for _ in range(2))
    assert x.dtype == arguments.get("dtype", "float64")
    assert scipy.stats.kstest(x, distribution.cdf).pvalue > UNLIKELY
    for other in (y, np.roll(x, 1)):
        assert abs(np.corrcoef(x, other)[0, 1]) < 4 / np.sqrt(COUNT)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_reach_both_ends_of_a_dtype(generator, dtype):
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    for low, high in [(least, least + 2), (greatest - 2, greatest)]:
        drawn = host(generator.integers(low, high, 99, dtype, endpoint=True))
        assert drawn.dtype == dtype
        assert set(drawn.tolist()) == {low, low + 1, high}
    whole = host(generator.integers(least, greatest + 1, 2000, dtype)).astype("float64")
    assert abs(np.mean(whole > (least + greatest) / 2) - 0.5) < 0.05


def test_array_parameters_broadcast(device, generator):
    low = xp.asarray([[0], [100]], device=device)
    drawn = host(generator.integers(low, low + xp.asarray([1, 2], device=device), (50, 2, 2)))
    assert_same(xp.asarray(drawn.max(0) - drawn.min(0), device="cpu"), [[0, 1], [0, 1]])
    assert_close(generator.normal(low, [0, 1e-9]), [[0.0, 0], [100, 100]], 0, 1e-8)
    assert_close(generator.uniform(low, low), [[0.0], [100]], 0)
    assert set(host(generator.integers(2, size=50, dtype=bool)).tolist()) == {False, True}
    assert generator.random().shape == ()
    assert generator.integers(0, size=(0, 2)).shape == (0, 2)


def test_out(device):
    out = xp.zeros((2, 6), device=device)
    xp.random.default_rng(0, device=device).random(out=out[:, ::2])
    assert_same(out[:, ::2], xp.random.default_rng(0, device="cpu").random((2, 3)))
    assert not host(out[:, 1::2]).any()


def test_permutation_and_shuffle(device, generator):
    assert sorted(host(generator.permutation(5000))) == list(range(5000))
    values = np.arange(60).reshape(3, 20)
    x = xp.asarray(values, device=device, copy=True)
    shuffled = host(generator.permutation(x, axis=1))
    assert_same(x, shuffled[:, np.argsort(shuffled[0])])
    generator.shuffle(x, axis=-1)
    assert_same(x, values[:, host(x)[0]])
    assert list(shuffled[0]) != list(range(20)) != list(host(x)[0])


def test_choice_follows_p(generator):
    p = np.array([0, 0.5, 0, 0.125, 0.375, 0])
    counts = np.bincount(host(generator.choice(6, COUNT, p=p)), minlength=6)
    assert not counts[p == 0].any()
    assert scipy.stats.chisquare(counts[p > 0], COUNT * p[p > 0]).pvalue > UNLIKELY
    assert set(host(generator.choice(6, 3, replace=False, p=p))) == {1, 3, 4}
    assert generator.choice(np.ones((4, 5)), (2, 3), axis=1).shape == (4, 2, 3)


def test_weighted_choice_without_replacement_draws_in_turn():
    generator, p = xp.random.default_rng(2, device="cpu"), [0.2, 0.3, 0.5]
    seen = collections.Counter(tuple(generator.choice(3, 2, False, p).tolist()) for _ in range(900))
    odds = {(i, j): p[i] * p[j] / (1 - p[i]) for i, j in itertools.permutations(range(3), 2)}
    expected = [900 * share for share in odds.values()]
    assert scipy.stats.chisquare([seen[pair] for pair in odds], expected).pvalue > UNLIKELY


@pytest.mark.parametrize("population", [300, 3000])
def test_choice_without_replacement_is_distinct(generator, population):
    drawn = host(generator.choice(population, 300, replace=False))
    assert len(set(drawn)) == 300
    assert scipy.stats.kstest((drawn + 0.5) / population, "uniform").pvalue > UNLIKELY


def test_a_draw_fuses_and_stays_on_the_device(gpu):
    generator = xp.random.default_rng(0, device=gpu)
    with counting(gpu) as change:
        xp.evaluate(generator.random(99, xp.float32) * 2 < 1)
    assert (change.dispatches, change.uploaded_bytes, change.host_syncs) == (1, 0, 0)


@pytest.mark.parametrize(
    ("error", "method", "arguments"),
    [
        (TypeError, "random", (3, "int32")),
        (ValueError, "random", (-1,)),
        (ValueError, "uniform", (2, 1)),
        (OverflowError, "uniform", (0, np.inf)),
        (OverflowError, "uniform", (0, [1, np.inf])),
        (ValueError, "normal", (0, [1, -1])),
        (ValueError, "normal", ([0, 0], 1, 3)),
        (ValueError, "integers", (3, 3)),
        (ValueError, "integers", ([0, 5], [4, 5])),
        (ValueError, "integers", (0, 257, None, "uint8")),
        (TypeError, "integers", (2.5,)),
        (ValueError, "choice", (3, 4, False)),
        (ValueError, "choice", (2, 1, True, [0.5, 0.6])),
        (ValueError, "choice", (2, 1, True, [-0.5, 1.5])),
        (ValueError, "choice", (2, 2, False, [1, 0])),
    ],
)
def test_bad_arguments(generator, error, method, arguments):
    with pytest.raises(error, match=method):
        getattr(generator, method)(*arguments)
