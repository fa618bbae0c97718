"""Indices whose history tells their range are used with no wait, and are still checked."""

import numpy as np
import pytest
from support import assert_same

import array_api_gpu as xp

DATA = np.arange(40.0).reshape(8, 5) % 7
INDICES = {
    "flat argmax": lambda m, x, i: m.argmax(x, axis=1) + m.arange(8, device=x.device) * 5,
    "stepped arange": lambda m, x, i: m.arange(36, 4, -4, device=x.device),
    "upload": lambda m, x, i: m.asarray([3, -40, 39, 0, 1, 1, 2, 2], device=x.device),
    "remainder": lambda m, x, i: m.astype(x[:, 0] * -99, m.int64) % 40,
    "clip": lambda m, x, i: m.clip(m.astype(x[:, 0] * 9 - 9, m.int64), 0, 39),
    "clipped floats": lambda m, x, i: m.astype(m.clip(x[:, 0] * 9 - 9, 0, 38.99), m.int64) + 1,
    "rounded floats": lambda m, x, i: m.astype(m.ceil(m.clip(x[:, 0] * 9, -3.5, 38.5)), m.int32),
    "where": lambda m, x, i: m.where(x[:, 0] > 2, i // 2, -1 - i),
    "cast": lambda m, x, i: m.astype(i, m.int32) + (x[:, 0] > 2),
}


def waits(profile):
    return sum(event.kind == "wait" and event.name == "read" for event in profile.events)


@pytest.mark.parametrize("name", INDICES)
def test_arithmetic_on_known_ranges_needs_no_wait(name, device):
    x = xp.asarray(DATA, device=device)
    with xp.profile() as profile:
        got = xp.take(x, INDICES[name](xp, x, xp.arange(8, device=device)))
    assert waits(profile) == 0
    assert_same(got, np.take(DATA, INDICES[name](np, DATA, np.arange(8))))


def test_a_loop_measures_its_constant_indices_once(device):
    x = xp.asarray(DATA, device=device)
    labels = xp.astype(x[:, 0] / 2, xp.int64)
    xp.evaluate(labels)
    with xp.profile() as profile:
        for _ in range(4):
            got = xp.take(x, labels + xp.arange(8, device=device) * 5)
    assert waits(profile) <= 1
    assert_same(got, DATA[np.arange(8), (DATA[:, 0] / 2).astype(int)])


def test_wrapping_and_writes_are_not_taken_for_a_range(device):
    x, i = xp.arange(200.0, device=device), xp.arange(8, device=device)
    wrapped = xp.astype(i, xp.int8) * 20
    assert_same(x[wrapped], np.arange(200.0)[np.arange(8, dtype="int8") * 20])
    for index in i * 29, xp.minimum(i * 2**62, 5), xp.astype(i - 1, xp.uint8):
        with pytest.raises(IndexError, match="out of bounds"):
            x[index]
    for index in i + 1, xp.asarray([1, 2, 3], device=device):
        index[2] = 500
        later = index + 1
        index[2] = 0
        with pytest.raises(IndexError, match="index 501 is out of bounds"):
            x[later]


@pytest.mark.parametrize(
    ("dtype", "low", "high", "shift"),
    [("float32", 0, 199.999999, 0), ("float64", 0, 199.5, 0), ("float64", 900, 999, -900)],
)
def test_clipped_floats_may_round_up_or_be_nan(gpu, dtype, low, high, shift):
    x, places = xp.arange(200.0, device=gpu), xp.asarray([1e9, np.nan], dtype=dtype, device=gpu)
    for _ in range(2):
        clipped = xp.clip(places, low, high)
        index = xp.astype(xp.round(clipped) if high == 199.5 else clipped, xp.int64) + shift
        with pytest.raises(IndexError, match="out of bounds"):
            x[index]


def test_unique_sees_a_write(device):
    x = xp.arange(9000, device=device)
    x[0] = -5
    assert_same(xp.unique_values(x), np.r_[-5, 1:9000])
