"""Random programs of views, writes and fused expressions behave as they do in NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from support import assert_same, on_hardware

import array_api_gpu as xp

SIDE = 6
PICK = st.integers(0, 999)


def rows_and_columns(seed):
    """Two slices that keep 3 x 3 of a SIDE x SIDE array."""
    choices = [slice(3), slice(1, 4), slice(3, None), slice(None, None, 2), slice(None, None, -2)]
    return choices[seed % 5], choices[seed // 5 % 5]


def step(module, arrays, action, a, b, seed):
    """Run one statement. `arrays` holds SIDE x SIDE arrays, which may be views of each other."""
    x, y = arrays[a % len(arrays)], arrays[b % len(arrays)]
    here, there = rows_and_columns(seed), rows_and_columns(seed // 25)
    match action:
        case "combine":
            arrays.append(x * 3 - y)
        case "broadcast":
            arrays.append(x + y[seed % SIDE])
        case "choose":
            arrays.append(module.where(x > y, x, y[::-1]))
        case "transpose":
            arrays.append(x.T)
        case "flip":
            arrays.append(x[::-1])
        case "reshape":
            arrays.append(module.reshape(module.reshape(x, (4, 9))[:, ::-1] + 1, (SIDE, SIDE)))
        case "roll":
            arrays.append(module.roll(x, (seed, 1), axis=(0, 1)))
        case "reduce":
            arrays.append(x - module.max(y, axis=seed % 2, keepdims=True))
        case "assign":
            x[here] = y[there]
        case "assign expression":
            x[here] = y[there] + x[there]
        case "fill":
            x[here] = seed
        case "update":
            x[here] += y[there]
        case "update all":
            x -= y
        case "drop" if len(arrays) > 1:
            del arrays[a % len(arrays)]
        case "evaluate" if module is xp:
            xp.evaluate(x, y)


ACTIONS = st.sampled_from(
    ["combine", "broadcast", "choose", "transpose", "flip", "reshape", "roll", "reduce", "assign"]
    + ["assign expression", "fill", "update", "update all", "drop", "evaluate"]
)


@settings(max_examples=300 if on_hardware() else 60)
@given(st.lists(st.tuples(ACTIONS, PICK, PICK, PICK), min_size=6, max_size=24))
@pytest.mark.parametrize("dtype", ["int32", "int8"])
def test_random_programs(device, dtype, program):
    def start(module, **where):
        counter = module.reshape(module.arange(SIDE**2, dtype=dtype, **where), (SIDE, SIDE))
        return [counter, module.asarray(np.eye(SIDE, dtype=dtype), **where)]

    ours, theirs = start(xp, device=device), start(np)
    for action, a, b, seed in program:
        seed = seed % 100 if action == "fill" else seed
        step(xp, ours, action, a, b, seed)
        step(np, theirs, action, a, b, seed)
    for x, expected in zip(ours, theirs):
        assert_same(x, expected)


def test_a_stencil_in_place(device, rng):
    def diffuse(u):
        for _ in range(3):
            u[1:-1, 1:-1] += u[2:, 1:-1] - u[1:-1, :-2]
        return u

    a = rng.integers(9, size=(600, 515), dtype="int32")
    assert_same(diffuse(xp.asarray(a, device=device, copy=True)), diffuse(a))


def test_a_long_loop_of_many_arrays(device, rng):
    values = list(rng.integers(9, size=(40, 5), dtype="int32"))
    results = []
    for arrays in ([xp.asarray(a, device=device) for a in values], values):
        x, y = arrays[:2]
        for i in range(400):
            x, y = y + arrays[i % 40], x - y * 3
        results.append(x)
    assert_same(*results)
