"""Writes to boxes of new arrays, which the scheduler turns into elementwise choices."""

import random

import numpy as np
import pytest
from support import counting

import array_api_gpu as xp

pytestmark = [pytest.mark.portable, pytest.mark.numeric]


def program(ns, choices, a, b):
    def box(lengths):
        starts = [choices.randint(0, n - length) for n, length in zip(a.shape, lengths)]
        return tuple(slice(start, start + length) for start, length in zip(starts, lengths))

    arrays = [a, b, ns.flip(a), ns.roll(b, 1)]
    for _ in range(2):
        new = choices.choice([ns.zeros_like(a), a.copy(), ns.astype(a, ns.int32)])
        for _ in range(choices.randint(1, 3)):
            lengths = [choices.choice([n, n, n - 1, n - 1, n - 2, 1]) for n in a.shape]
            x, y = (choices.choice(arrays)[box(lengths)] for _ in range(2))
            value = choices.choice([7, x, x - y, x[..., :1] * y, ns.where(x > y, x, 3)])
            if not isinstance(value, int):
                value = ns.astype(value, new.dtype)
            if choices.random() < 0.3:
                new[box(lengths)] += value
            else:
                new[box(lengths)] = value
        arrays.append(ns.astype(new, a.dtype))
    last = arrays[-1]
    return choices.choice([last, last[1:] * arrays[-2][:-1], ns.max(last + arrays[-2], axis=0)])


@pytest.mark.parametrize("seed", range(12))
def test_random_boxes(seed, gpu, rng):
    shape = [(4100,), (40, 128), (5, 6, 7), (70, 71)][seed % 4]
    data = rng.integers(0, 9, (2, *shape)).astype(["float32", "int16", "int64"][seed % 3])
    given = [xp.asarray(x, device=gpu) for x in data]
    result = program(xp, random.Random(seed), *given)
    expected = program(np, random.Random(seed), *data)
    np.testing.assert_array_equal(np.asarray(result.to_device("cpu")), expected)


def test_what_lies_outside_a_box_has_no_effect(gpu):
    def differences(u):
        d = xp.zeros_like(u)
        d[1:-1, 1:-1] = xp.log(u[:-2, 1:-1] - u[2:, 1:-1]) / u[1:-1, :-2]
        return xp.sum(d, axis=1)

    data = np.arange(400, 0, -1, dtype=np.float32).reshape(20, 20)
    u = xp.asarray(data, device=gpu)
    with counting(gpu) as change:
        result = differences(u).tolist()
    assert change.dispatches <= 2
    expected = [0, *np.sum(np.log(40) / data[1:-1, :-2], axis=1), 0]
    np.testing.assert_allclose(result, expected, rtol=1e-5)
