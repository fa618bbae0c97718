"""`x[mask]` is counted only when something needs its size, and no program can tell."""

import copy
import os
import pickle
import random
import threading

import numpy as np
import pytest
from support import assert_same, counting, host

import array_api_gpu as xp
import array_api_gpu.numpy as gnp

UPDATES = [
    "m = x > 0.5; x[m] = x[m] * y[m]",
    "m = x > 0.5; x[m] = (2 * x[m] + y[m] / x[m] ** 2) / 3",
    "m = x.T > 0.5; y.T[m] = np.where(x.T[m] < 0.7, np.maximum(0.6, y.T[m]), -abs(x.T[m]))",
    "x[x < y] *= -1",
    "x[x < y] += y[0, 0]",
    "y[x > 0.5] = np.sqrt(x[x > 0.5] - 0.5)",
    "x[(x > 0.2) & (y < 0.7)] = y[(x > 0.2) & (y < 0.7)].astype('float32')",
    "m = x[:, 0] > 0.5; x[m] = y[m]",
    "m = x[:, 0] > 0.5; x[m] *= -1",
    "m = x[:, 0] > 0.5; x[m, 0] = 1 - x[m, 0]",
    "m = x[0] > 0.5; y[3, m] += x[4, m]",
    "m = x[:, 0] > 0.5; x[m, :] += y[m, :1] * x[m, 2, None] - y[0]",
]


@pytest.mark.parametrize("update", UPDATES)
def test_a_masked_update_does_not_wait(gpu, rng, update):
    theirs = dict(zip("xy", rng.random((2, 90, 101))))
    ours = {name: xp.asarray(a, device=gpu) for name, a in theirs.items()}
    with counting(gpu) as change:
        exec(update, {"np": gnp}, ours)
        xp.evaluate(ours["x"], ours["y"])
    assert change.host_syncs == 0 and change.dispatches <= 2
    exec(update, {"np": np}, theirs)
    for name in "xy":
        assert_same(ours[name], theirs[name])


def test_a_selection_keeps_the_measured_range_of_its_row(gpu):
    pairs = np.stack([np.arange(12) % 5, np.arange(12) + 3])
    rows, table = xp.asarray(pairs, device=gpu), xp.asarray(np.arange(5.0), device=gpu)
    rows = xp.astype(xp.astype(rows, xp.float64), xp.int64)  # which hides their range
    xp.evaluate(rows, table[rows[0].reshape(3, 4)])
    mask = rows[1] > 6
    with counting(gpu) as change:
        xp.evaluate(chosen := table[rows[0][mask]])
    assert change.host_syncs == 1  # the count of the mask
    assert_same(chosen, pairs[0, 4:].astype(float))
    with pytest.raises(IndexError):
        table[rows[1][mask]]
    rows[0, -1] = 5
    with pytest.raises(IndexError):
        table[rows[0][mask]]


def test_an_unchanged_mask_is_counted_once(gpu, rng):
    a, b = rng.random((2, 9001))
    x, y = xp.asarray(a, device=gpu), xp.asarray(b, device=gpu)
    mask = x > 0.5
    with counting(gpu) as change:
        x[mask] = x[mask][::-1] * y[mask]
    assert change.host_syncs == 1
    a[a > 0.5], chosen = a[a > 0.5][::-1] * b[a > 0.5], (a > 0.5) & (np.arange(a.size) >= 100)
    mask[:100] = False
    assert_same(x[mask], a[chosen])


@pytest.mark.parametrize(
    "update",
    [
        "x[x > 3] = y[x > 4]",
        "x[x > 3] = y[x >= 3]",
        "x[x > 3] = y[x[::-1] > 4]",
        "x[1 / (x * 0.0) > 0] = y[1 / (x * -0.0) > 0]",
        "t = y[x > 3]; x += 1; x[x > 3] = t",
        "x[x > 3] + y[y > 4]",
        "x[x > 3] = y[:, None][x > 3]",
        "x.reshape(4, 2)[x[:4] > 1] + y[:3]",
    ],
)
def test_selections_of_different_sizes_are_refused_at_the_call(gpu, update):
    x, y = xp.arange(1.0, 9, device=gpu), xp.arange(1.0, 9, device=gpu)
    with pytest.raises(ValueError, match="shape"):
        exec(update, {"x": x, "y": y})


def outcome(function, *arguments):
    try:
        result = function(*arguments)
    except (TypeError, ValueError, IndexError, xp.linalg.LinAlgError) as error:
        return type(error)
    parts = result if isinstance(result, (tuple, list)) else [result]
    return [repr(host(x)) if isinstance(x, xp.Array) else repr(x) for x in parts]


USES = [
    *(len, list, repr, copy.copy, lambda x: pickle.loads(pickle.dumps(x)), xp.evaluate),
    *(lambda x: x.tolist(), lambda x: x.nbytes, lambda x: x.T, lambda x: x[1:], xp.asarray),
    *(lambda x: x.view("int32") + 1, lambda x: x.to_device("cpu"), lambda x: x @ x),
    *(xp.grad(lambda x: xp.sum(x * x)), xp.sum, xp.sort, xp.ones_like, gnp.median, gnp.array),
    *(xp.fft.fft, xp.cumulative_sum, xp.unique_values, lambda x: xp.concat([x, x])),
    *(lambda x: xp.broadcast_to(x, (2, 3)), lambda x: xp.clip(x, 2, 4), lambda x: x.copy()),
]


@pytest.mark.parametrize("use", USES)
def test_any_use_gives_what_an_ordinary_array_would(gpu, use):
    x = xp.asarray([1, -2, 5, -4, 3], dtype=xp.float32, device=gpu)
    plain = xp.asarray([1, 5, 3], dtype=xp.float32, device=gpu)
    assert outcome(use, x[x > 0]) == outcome(use, (x - 1)[x > 0] + 1) == outcome(use, plain)
    rows, plain = xp.stack([x, x + 1], axis=1), xp.stack([plain, plain + 1], axis=1)
    assert outcome(use, (rows - 1)[x > 0] + 1) == outcome(use, plain)


def test_a_selection_keeps_the_values_that_it_was_made_of(gpu):
    x = xp.arange(6.0, device=gpu)
    mask = x > 2
    before, doubled = x[mask], x[mask] * 2
    mask[0] = True
    later = x[mask]
    x.copy_from(np.zeros(6))
    before += 1
    assert [y.tolist() for y in (before, doubled, later)] == [[4, 5, 6], [6, 8, 10], [0, 3, 4, 5]]
    assert x.tolist() == [0] * 6


def test_a_selection_is_a_constant_to_a_later_gradient(gpu):
    x = xp.arange(4.0, device=gpu)
    chosen = x[x > 1]
    assert xp.grad(lambda y: xp.sum(y) * xp.sum(chosen))(x).tolist() == [5] * 4


def test_selections_keep_only_a_few_arrays_alive():
    gpu = xp.Domain().gpu
    arrays = (xp.asarray(np.arange(1 << 16), device=gpu) for _ in range(40))
    chosen = [x[x < 2] for x in arrays]
    gpu.synchronize()
    assert gpu.domain.stats().bytes_in_use < 12 << 19
    assert all(x.tolist() == [0, 1] for x in chosen)


def test_threads_write_under_masks_that_do_not_meet(device):
    x, numbers = xp.zeros(4000, device=device), xp.arange(4000, device=device) % 4

    def count(number):
        for step in range(1, 60):
            x[numbers == number] += 1
            if step % 2:
                x[numbers == number] = step

    threads = [threading.Thread(target=count, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same(x, np.full(4000, 59.0))


STATEMENTS = [
    *("s = x[m]", "t = y[m]", "t = x[x > 0]", "s = s * 2 - 1", "s = s + t", "t -= s", "s += 1"),
    *("x[m] = s", "y[m] = t", "y[x > 0] = t", "x[m] -= y[m]", "x[x > 0] = -y[x > 0]", "t = s"),
    *("m = x > y", "m = x > 0", "m[3] = ~m[3]", "x += 1", "y[::2] = x[1::2]", "x, y = y[::-1], x"),
    *("v = s[:]", "v += 1", "s[:1] = 7", "len(t)", "x[m] = x[::-1][m]", "m[m] = x[m] > 1"),
    *("r = p[m]", "p[m] = r", "r = r * p[0] - 1", "r += p[m, :1]", "p[m] -= q[m]", "p[x > 0] = r"),
    *("p[m, 1] = s", "s = q[m, 2]", "r = r + s[:, None]", "q[m] = r[:, :1]", "t = r.sum(axis=-1)"),
    *("p, q = q[::-1], p", "r = p[m, :1] * q[m]", "q[m] = p[m, 0]", "r = r + s", "p += 1"),
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SELECTION_SEEDS", 20))))
def test_random_programs(gpu, seed):
    theirs = dict(zip("xystv", np.random.default_rng(seed).integers(-9, 9, (5, 12), "int32")))
    theirs |= zip("pqr", np.random.default_rng(seed).integers(-9, 9, (3, 12, 3), "int32"))
    theirs["m"] = theirs["x"] > 0
    ours = {name: xp.asarray(a, device=gpu) for name, a in theirs.items()}
    for statement in random.Random(seed).choices(STATEMENTS, k=40):
        try:
            exec(statement, {}, theirs)
        except ValueError:
            with pytest.raises(ValueError):
                exec(statement, {}, ours)
        else:
            exec(statement, {}, ours)
    for name, a in theirs.items():
        assert_same(ours[name], a)


REDUCTIONS = [
    "x[m].sum()",
    "np.mean(x[m])",
    "np.sum((x[m] - 1) * x[m], axis=0, keepdims=True)",
    "np.mean(x.T[m.T] > 0.5, axis=-1)",
    "np.max(x[m], initial=0)",
    "np.min(x[m], initial=1, keepdims=True)",
    "np.any(x[m] > 2) | np.all(x[m] < 1)",
    "np.count_nonzero(x[m] > 0.5) + x[m].astype('int8').sum()",
    "(x[m] / 1e4 + 1).prod()",
]


@pytest.mark.parametrize("share", [0, 0.6])
@pytest.mark.parametrize("formula", REDUCTIONS)
@pytest.mark.filterwarnings("ignore:Mean of empty", "ignore:invalid value")
def test_a_reduction_of_a_selection_does_not_wait(gpu, rng, formula, share):
    chosen = rng.random((90, 101)) < share
    a = np.where(chosen, 3 * rng.random(chosen.shape), rng.choice([np.nan, np.inf], chosen.shape))
    x, m = xp.asarray(a, device=gpu), xp.asarray(chosen, device=gpu)
    function = eval(f"lambda x, m: {formula}", {"np": gnp})
    with counting(gpu) as change:
        xp.evaluate(result := function(x, m))
    assert change.host_syncs == 0
    expected = eval(formula, {"np": np, "x": a, "m": chosen})
    np.testing.assert_allclose(host(result), expected, rtol=1e-11, strict=True)
    assert xp.jit(function)(x, m).tobytes() == result.tobytes()
    assert len(x[m]) == chosen.sum() and function(x, m).tobytes() == result.tobytes()


@pytest.mark.numeric
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
def test_a_sum_has_the_same_bits_whether_or_not_its_mask_is_counted(gpu, rng, dtype):
    for size, counts in [
        (999, [0, 1, 2, 16, 17, 130, 999]),
        (4096, [0, 1, 2, 16, 17, 130, 999, 4096]),
        (4097, [1, 17, 999]),
        (70_001, [1, 4097, 16_385, 69_003]),
    ]:
        a = rng.standard_normal(size).astype(dtype)
        x = xp.asarray(a + 1j * a[::-1] if dtype == "complex64" else a, device=gpu)
        for count in counts:
            chosen = x[xp.asarray(rng.permutation(size) < count, device=gpu)]
            early = xp.sum(chosen), xp.mean(chosen)
            assert len(chosen) == count
            assert_same(early[0], host(xp.sum(chosen)))
            assert_same(early[1], host(xp.mean(chosen)))


@pytest.mark.swiftshader
def test_a_short_selection_is_reduced_in_one_launch(gpu, rng):
    a = rng.random(501)
    x, mask = xp.asarray(a, device=gpu), xp.asarray(a > 0.5, device=gpu)
    with counting(gpu) as change:
        xp.evaluate(total := xp.sum(x[mask]))
    assert change.dispatches == 1 and float(total) == pytest.approx(a[a > 0.5].sum(), rel=1e-14)


def test_a_selection_that_is_reduced_again_and_again_is_counted_at_last(gpu, rng):
    a = rng.random(9001)
    x = xp.asarray(a, device=gpu)
    chosen = x[x > 0.5]
    with counting(gpu) as change:
        xp.evaluate(*(totals := [xp.sum(chosen * n) for n in range(100)]))
    assert change.host_syncs == 1 and change.dispatches < 200
    np.testing.assert_allclose(host(xp.stack(totals)), a[a > 0.5].sum() * np.arange(100))


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int64"])
def test_an_extreme_of_a_selection_waits_once_and_raises_if_it_is_empty(gpu, rng, dtype):
    a = rng.integers(0, 99, 9001).astype(dtype)
    x = xp.asarray(a, device=gpu)
    with counting(gpu) as change:
        xp.evaluate(least := x[x > 7].min())
    assert change.host_syncs == 1 and change.dispatches <= 3  # the mask, and two passes at most
    assert_same(least, a[a > 7].min())

    def greatest_below(x, limit):
        return xp.max(x[x < limit])

    for function in (greatest_below, xp.jit(greatest_below)):
        assert [function(x, limit).item() for limit in (50, 1)] == [49, 0]
        with pytest.raises(ValueError, match=r"max: an array of shape \(0,\)"):
            function(x, 0)


@pytest.mark.parametrize("reduce", [xp.sum, xp.mean, xp.max])
def test_what_is_not_chosen_stays_out_of_a_gradient(device, reduce):
    x = xp.asarray([4.0, -1, np.nan, 0, 9, np.inf, 9], device=device)

    def loss(x):
        return reduce(xp.sqrt(x[(x > 0) & (x < 10)]))

    expected = host(xp.grad(loss)(x))
    assert np.isfinite(expected).all()
    assert_same(xp.jit(xp.grad(loss))(x), expected)
    assert_same(xp.grad(xp.jit(loss))(x), expected)


def test_jit_refuses_a_gradient_whose_last_bits_it_would_change(device):
    x = xp.arange(9.0, device=device)
    with pytest.raises(TypeError, match=r"x\[mask\]"):
        xp.jit(xp.grad(lambda w: xp.sum(w * x[x > 2])))(xp.ones((), device=device))


def test_a_compiled_sum_takes_masks_at_any_offset(gpu, rng):
    a = rng.standard_normal((5, 1001)).astype("float32")
    x, masks = xp.asarray(a, device=gpu), xp.asarray(a > 0, device=gpu)
    expected = [xp.sum(xp.asarray(row[row > 0], device=gpu)).item() for row in a]
    total = xp.jit(lambda x, mask: xp.sum(x[mask]))
    assert [total(x[i], masks[i]).item() for i in range(5)] == expected
    assert [xp.sum(x[i][masks[i]]).item() for i in range(5)] == expected

    def add_row(i, so_far):
        return so_far + xp.sum(x[i][masks[i]])

    looped = xp.fori_loop(0, 5, add_row, xp.zeros((), dtype="float32", device=gpu))
    assert looped.item() == sum(map(np.float32, expected))
