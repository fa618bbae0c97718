"""A cached schedule gives what a new one does, on new data, offsets and sizes."""

import dataclasses

import numpy as np
import pytest
from support import assert_same, counting, host, sample

import array_api_gpu as xp

CALLS = {
    "cholesky": lambda x: xp.linalg.cholesky(x @ x.T + 50 * xp.eye(40, device=x.device)),
    "solve": lambda x: xp.linalg.solve(x, x[:, :3]),
    "slogdet": xp.linalg.slogdet,
    "qr": xp.linalg.qr,
    "eigh": xp.linalg.eigh,
    "svd": lambda x: xp.linalg.svd(x[:, :20], full_matrices=False),
    "sort": lambda x: xp.sort(xp.reshape(x, (-1,))),
    "argsort": lambda x: xp.argsort(x, axis=0),
    "cumulative_sum": lambda x: xp.cumulative_sum(x, axis=1, include_initial=True),
    "mask": lambda x: x[x > 0],
    "rfft": xp.fft.rfft,
    "fft of a prime length": lambda x: xp.fft.fft(x[:, :37]),
}


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("name", CALLS)
def test_replays_give_the_same_bits_in_new_memory(gpu, rng, name):
    inputs = [xp.asarray(sample(rng, (40, 40), "float64"), device=gpu) for _ in range(4)]
    results = []
    for x in inputs:
        planned = gpu._backend.windows_planned
        results.append(as_tuple(CALLS[name](x)))
        xp.evaluate(*results[-1])
    assert gpu._backend.windows_planned - planned <= (name == "mask")
    for x, result in zip(inputs, results):
        gpu.synchronize()
        gpu._backend.trie.clear()
        for ours, planned in zip(result, as_tuple(CALLS[name](x)), strict=True):
            assert_same(ours, host(planned))


def test_views_at_other_offsets_and_operands_that_share_memory(gpu, rng):
    a = sample(rng, (4, 5, 5), "float64")
    x, y = xp.asarray(a, device=gpu), xp.asarray(2 * a, device=gpu)
    for left, right, factor in [(x, x, 1)] * 3 + [(x, y, 2), (y, x, 0.5)] * 2:
        for i in (0, 0, 3):
            solution = host(xp.linalg.solve(left[i], right[i]))
            np.testing.assert_allclose(solution, factor * np.eye(5), atol=1e-12)


def test_a_part_of_a_pending_array_does_not_store_the_whole():
    a = np.arange(20_000.0)
    x = xp.asarray(a, device=xp.Domain(memory_limit=1 << 26).gpu)
    differences = x[:, None] - x
    for _ in range(3):
        assert_same(xp.sort(differences[::-1, 3]), a - 3)
        assert float(xp.linalg.det(differences[:100, :100])) == 0


def test_a_replay_still_reports_a_failure(gpu):
    for _ in range(3):
        xp.linalg.cholesky(xp.asarray(np.eye(3), device=gpu))
    with pytest.raises(xp.linalg.LinAlgError):
        xp.linalg.cholesky(xp.asarray(-np.eye(3), device=gpu))


def test_a_schedule_holds_no_memory_and_outlives_its_tables(rng):
    domain, a = xp.Domain(), sample(rng, 64, "complex128")
    x = xp.asarray(a, device=domain.gpu)
    with counting(domain.gpu) as change:
        for _ in range(2):
            for _ in range(4):
                np.testing.assert_allclose(host(xp.fft.fft(x)), np.fft.fft(a), atol=1e-13)
            domain.release_memory()
    assert change.bytes_in_use == 0


LOOPS = {
    "triangle": lambda m, x, c, i: c.__setitem__((i, slice(i, None)), x[:, i] @ x[:, i:]),
    "prefix": lambda m, x, c, i: c.__setitem__(i, m.sum(x[:i] * 2, axis=0)),
    "elimination": lambda m, x, c, i: c[i + 1 :, i:].__isub__(x[i + 1 :, i, None] * c[i, i:] % 3),
    "overlap": lambda m, x, c, i: c[5, i:].__iadd__(c[5, : 150 - i] % 5),
    "scan": lambda m, x, c, i: c.__setitem__((slice(i, None), i), m.cumulative_sum(x[i, i:])),
    "rows": lambda m, x, c, i: c[i].__iadd__(c[(7 * i) % 150] % 3 + x[i] * i),
}


@pytest.mark.parametrize("name", LOOPS)
def test_loops_whose_sizes_and_offsets_change_at_every_step(rng, name):
    gpu, a = xp.Domain().gpu, rng.integers(5, size=(150, 150))
    x, c, expected = xp.asarray(a, device=gpu), xp.asarray(a, device=gpu), a.copy()
    for i in range(150):
        LOOPS[name](xp, x, c, i)
        LOOPS[name](np, a, expected, i)
    assert_same(c, expected)
    assert gpu._backend.windows_planned < 60


def test_an_inner_loop_of_changing_length_is_not_planned_for_each_length(rng):
    gpu, expected = xp.Domain().gpu, rng.integers(5, size=(50, 50))
    c = xp.asarray(expected, device=gpu)
    for i in range(1, 50):
        for j in range(i):
            c[i, j] += c[j, i] % 5
            expected[i, j] += expected[j, i] % 5
        assert int(c[i, 0]) == expected[i, 0]
    assert_same(c, expected)
    assert gpu._backend.windows_planned < 25


def test_such_a_loop_does_not_cut_the_windows_of_later_programs():
    gpu = xp.Domain().gpu
    x, y = (xp.asarray(np.ones(n), device=gpu) for n in (200, 1001))
    for i in range(1, 40):
        for j in range(i):
            x[j : j + 2] = x[j + 50 : j + 52]
        assert float(x[0]) == 1
    with counting(gpu) as change:
        xp.evaluate(xp.concat([y + y, y - y, y * y]))
    assert change.dispatches == 1


def test_a_recipe_that_other_recipes_read_does_not_grow(gpu):
    ones, planned = xp.ones(2000, device=gpu) + 1, []
    for _ in range(6):
        doubled = ones * 2
        assert float(xp.sum(doubled)) == 8000
        planned.append(gpu._backend.windows_planned)
    assert planned[-1] == planned[2]


@pytest.fixture(scope="module", params=[True, False], ids=["software", "card"])
def planned_for(request):
    """A device with the plans of a software driver, or with those of a card."""
    gpu = xp.Domain().gpu
    gpu._backend.use(dataclasses.replace(gpu._backend.hardware, software=request.param))
    return gpu


def falling_rate(i, x, state):
    rate = xp.astype(1 / (2 + 0.1 * i), xp.float32)
    a, b, c, d = state
    return a - rate * a, b - rate * xp.roll(b, 1), c + rate * c, d * rate


def leapfrog(i, x, state):
    velocity = state[1] - 0.1 * xp.roll(state[0], 1)
    return state[0] + 0.1 * velocity, velocity


# Each has a body, the lengths of its carries, and the launches of a turn.
TURNS = {
    "a rate that follows from the turn": (falling_rate, (3, 4, 5, 6), 4),
    "a column that weighs the rows": (lambda i, x, _: (x[:, i] @ x,), (40,), 1),
    "a carry that another is made of": (leapfrog, (40, 40), 1),
    "one value for two carries": (lambda i, x, s: (x @ (s[0] - s[1] / 2),) * 2, (40, 40), 3),
}


@pytest.mark.parametrize("name", TURNS)
def test_a_turn_has_no_launch_to_spare(planned_for, rng, name):
    body, lengths, launches = TURNS[name]
    x, *start = (
        xp.asarray(sample(rng, shape, "float32"), device=planned_for)
        for shape in ((40, 40), *lengths)
    )
    expected, counts = tuple(start), []
    for turns in (range(3), range(3, 6)):
        for i in turns:
            expected = body(xp.asarray(i, device=planned_for), x, expected)
            xp.evaluate(*expected)
        with counting(planned_for) as change:
            found = xp.fori_loop(0, turns.stop, lambda i, s: body(i, x, s), tuple(start))
            xp.evaluate(*found)
        counts.append(change.dispatches)
        for ours, theirs in zip(found, expected, strict=True):
            assert_same(ours, host(theirs))
    assert counts[1] - counts[0] <= 3 * launches


def test_the_gate_shares_a_launch_with_a_condition_in_the_middle_of_a_turn(planned_for):
    def step(state):
        total = xp.sum(state[1])
        return total, 0.5 * state[1] + total / 8192

    start = xp.asarray(np.float32(1e9), device=planned_for)
    x = xp.asarray(np.ones(2048, np.float32), device=planned_for)
    run = xp.jit(lambda goal: xp.while_loop(lambda s: s[0] > goal, step, (start, x)))
    goals = [xp.asarray(np.float32(goal), device=planned_for) for goal in (2e9, 1, 1, 500, 2e3)]
    for goal in goals:
        expected, turns = (start, x), 0
        while expected[0] > goal:
            expected, turns = step(expected), turns + 1
        xp.evaluate(*run(goal))
        with counting(planned_for) as change:
            xp.evaluate(*(found := run(goal)))
        for ours, theirs in zip(found, expected, strict=True):
            assert_same(ours, host(theirs))
        assert change.host_syncs == 1 and not change.uploaded_bytes
        assert change.dispatches <= 2 * (turns or 8) + 4
