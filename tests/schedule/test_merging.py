"""Work around reductions and products shares their launches, and keeps every bit."""

import os
import random

import numpy as np
import pytest
from support import counting

import array_api_gpu as xp
from array_api_gpu._gpu.bindings import Bindings

pytestmark = pytest.mark.numeric


def softmax(xp, x):
    weights = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return (weights / xp.sum(weights, axis=-1, keepdims=True),)


def layer_norm(xp, x, gain):
    mean, variance = xp.mean(x, axis=-1, keepdims=True), xp.var(x, axis=-1, keepdims=True)
    return ((x - mean) / xp.sqrt(variance + 1e-5) * gain,)


def normalised(xp, x):
    return (x / xp.sqrt(xp.sum(x * x, axis=-1, keepdims=True)),)


def summary(xp, x):
    return ((xp.max(x) - xp.min(x)) / xp.std(x) + xp.mean(x),)


def column_summary(xp, x):
    return xp.mean(x, axis=0), xp.std(x, axis=0), xp.argmax(x, axis=0)


def stored_and_reduced(xp, x, y):
    moved = x + 0.5 * y
    return moved, xp.sum(moved * moved)


def stored_and_reduced_by_columns(xp, x, y):
    moved = x + 0.5 * y
    return moved, xp.max(moved, axis=0)


def conjugate_gradient_step(xp, x, residual, direction, size):
    image = 2.1 * direction - xp.roll(direction, 1)
    step = size / xp.sum(direction * image)
    x, residual = x + step * direction, residual - step * image
    size, previous = xp.sum(residual * residual), size
    return x, residual, residual + size / previous * direction, size


def layer(xp, a, w, b):
    return (xp.tanh(a @ w - b),)


def layer_and_its_product(xp, a, w, b):
    return (product := a @ w), xp.tanh(product - b)


def stacked(xp, x, y):
    return (xp.stack([x + y, x - y, x * y], axis=-1),)


def concatenated(xp, x, y):
    return (xp.concat([x + 1, xp.sqrt(y), x[1:] * 2]),)


def product_read_twice(xp, a, w):
    product = a @ w
    return xp.cumulative_sum(product, axis=1), product + 1


def rows_that_read_their_neighbours(xp, x):
    total = xp.sum(x, axis=-1, keepdims=True)
    return x / total[::-1], x[1:] - total[:-1]


# A program, the shapes of its inputs, and its launches.
CASES = [
    (softmax, [(37, 101)], 1),
    (softmax, [(3, 110, 200)], 1),
    (layer_norm, [(150, 384), (384,)], 1),
    (normalised, [(7001, 3)], 1),
    (summary, [(100_003,)], 2),
    (column_summary, [(9001, 6)], 2),
    (stored_and_reduced, [(100_003,)] * 2, 2),
    (stored_and_reduced_by_columns, [(60, 68)] * 2, 1),
    (conjugate_gradient_step, [(100_003,)] * 3 + [()], 5),
    (layer, [(70, 90), (90, 68), (68,)], 1),
    (layer, [(70, 90), (90,), (70,)], 1),
    (layer_and_its_product, [(70, 90), (90, 67), (70, 1)], 1),
    (product_read_twice, [(70, 90), (90, 68)], 2),
    (stacked, [(1001,)] * 2, 1),
    (concatenated, [(1001,), (20_000,)], 1),
    (rows_that_read_their_neighbours, [(300, 101)], 3),
]


@pytest.fixture(scope="module")
def unmerged(gpu):
    device = xp.Domain(portable=gpu._backend.runtime.portable).gpu
    device._backend.limits = device._backend.limits._replace(mergeable=False)
    return device


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("program", "shapes", "launches"), CASES)
def test_launches_and_bits(gpu, unmerged, rng, program, shapes, launches, dtype):
    data = [(0.01 + rng.random(shape) / 8).astype(dtype) for shape in shapes]
    inputs = [xp.asarray(x, device=gpu) for x in data]
    if program in (layer, layer_and_its_product):
        # An emulated `tanh` is too long to be repeated inside a product.
        launches += not gpu._backend.hardware.types[np.dtype(dtype)].native
    with counting(gpu) as change:
        xp.evaluate(*(results := program(xp, *inputs)))
    assert change.dispatches == launches
    apart = program(xp, *[xp.asarray(x, device=unmerged) for x in data])
    for result, other, expected in zip(results, apart, program(np, *data), strict=True):
        assert result.tobytes() == other.tobytes()
        np.testing.assert_allclose(result.to_device("cpu"), expected, rtol=1e-4, atol=1e-5)


def random_program(xp, seed, arrays):
    """Reductions, products, joins and writes whose results feed each other."""
    choices, arrays = random.Random(seed), list(arrays)
    rows, columns = arrays[0].shape
    for _ in range(14):
        x, y = choices.choice(arrays), choices.choice(arrays)
        reduce = choices.choice([xp.sum, xp.max, xp.min, xp.mean, xp.std])
        axis = choices.choice([-1, -1, -1, 0, None])
        match choices.randrange(9):
            case 0 | 1:
                arrays.append(x - reduce(y, axis=axis, keepdims=True) / columns)
            case 2:
                x -= reduce(x * y, axis=axis, keepdims=True) / rows
            case 3:
                x[1:] = (y - reduce(y, axis=-1, keepdims=True))[:-1] / columns
            case 4:
                x[:, 0] = reduce(y[::-1], axis=1) / columns
            case 5:
                arrays.append(xp.tanh(x @ (y.T @ y / rows)) + x)
            case 6:
                arrays.append(xp.concat([x[:2] + 1, y[2:] * 0.5], axis=0))
            case 7:
                arrays.append(0.5 * (x + y))
            case 8:
                arrays[choices.randrange(len(arrays))] = x * reduce(x, axis=1)[::-1, None] / columns
        if len(arrays) > 4:
            del arrays[choices.randrange(len(arrays))]
    return arrays


@pytest.mark.parametrize("seed", range(int(os.environ.get("MERGING_SEEDS", 4))))
def test_random_programs_keep_their_bits(gpu, unmerged, seed):
    shape = [(9, 5), (300, 64), (1100, 260), (64, 301), (20_001, 3), (3, 1000)][seed % 6]
    data = np.random.default_rng(seed).random((2, *shape), "float32")
    results = []
    for device in (gpu, unmerged):
        arrays = random_program(xp, seed, [xp.asarray(x, device=device) for x in data])
        results.append([np.asarray(x.to_device("cpu")) for x in arrays])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("shape", [(200, 120), (200, 121)])
def test_phases_reach_a_buffer_that_they_write_through_one_binding(rng, monkeypatch, shape):
    jobs = []

    def bindings(ports, ordered):
        jobs.append(Bindings(ports, ordered))
        return jobs[-1]

    gpu, a = xp.Domain().gpu, rng.random(shape)
    x = xp.asarray(a, device=gpu)
    monkeypatch.setattr("array_api_gpu._gpu.builder.Bindings", bindings)
    shifted = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    xp.evaluate(shifted, weights := shifted / xp.sum(shifted, axis=1, keepdims=True))
    (job,) = jobs
    written = [page for page, binding in zip(job.pages, job.declared) if binding.writable]
    assert len(written) == len(set(written)) >= 3
    np.testing.assert_allclose(weights.to_device("cpu"), np.exp(a) / np.exp(a).sum(1)[:, None])


def extremes_and_places(xp, x, axis):
    y = x * x
    return [reduce(y, axis=axis) for reduce in (xp.max, xp.argmax, xp.min, xp.argmin)]


def nearest(xp, x, axis):
    gaps = (x[:, :1] - x[0]) ** 2 if x.ndim > 1 else (x - x[0]) ** 2
    return xp.min(gaps, axis=axis), xp.argmin(gaps, axis=axis)


def moments(xp, x, axis):
    return [reduce(x, axis=axis) for reduce in (xp.min, xp.sum, xp.mean, xp.max)]


def counts(xp, x, axis):
    return xp.count_nonzero(x > 3, axis=axis), xp.sum(x, axis=axis), xp.any(x > 10, axis=axis)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize(
    ("shape", "axis", "launches"), [((100_003,), None, 2), ((600, 512), 1, 1), ((600, 512), 0, 2)]
)
@pytest.mark.parametrize("program", [extremes_and_places, nearest, moments, counts])
def test_reductions_of_one_array_take_one_pass(
    gpu, unmerged, rng, program, shape, axis, launches, dtype
):
    data = (rng.random(shape) * 11.01).astype(dtype)
    x = xp.asarray(data, device=gpu)
    with counting(gpu) as change:
        xp.evaluate(*(results := program(xp, x, axis)))
    hardware, most = gpu._backend.hardware, launches
    if launches > 1 and hardware.max_bindings < 16:
        most += 1  # merging the states of all the chunks needs more bindings
    if program is extremes_and_places and axis == 0 and hardware.workgroup_bytes < 24 << 10:
        most = 2 * launches  # the states of four columns do not fit in workgroup memory
    if program is counts and dtype == "float32" and not hardware.types[np.dtype("int64")].native:
        most = 2 * launches  # an emulated count cannot take the order of a sum of vectors
    assert launches <= change.dispatches <= most
    apart = program(xp, xp.asarray(data, device=unmerged), axis)
    for result, other, expected in zip(results, apart, program(np, data, axis), strict=True):
        assert result.tobytes() == other.tobytes()
        np.testing.assert_allclose(result.to_device("cpu"), expected, rtol=1e-4)
