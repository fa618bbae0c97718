"""A program that fits in memory eagerly fits here."""

import random

import numpy as np
import pytest
from support import assert_same

import array_api_gpu as xp

SIZE = 1 << 16
NBYTES = 4 * SIZE


def room_for(arrays):
    return xp.Domain(memory_limit=int(1.1 * arrays * NBYTES)).gpu


def test_a_running_total_needs_three_arrays():
    gpu, batch = room_for(3), np.ones(SIZE, "float32")
    total = xp.asarray(batch, device=gpu)
    for _ in range(60):
        total = total + xp.asarray(batch, device=gpu)
    assert_same(total, 61 * batch)


def test_a_small_pending_piece_lets_go_of_its_array():
    gpu = room_for(2)
    firsts = [xp.asarray(np.full(SIZE, i, "float32"), device=gpu)[0] for i in range(40)]
    assert_same(xp.stack(firsts), np.arange(40, dtype="float32"))


def random_program(seed):
    """Statements on six variables, and the most arrays that NumPy would hold while it ran them."""
    choices, live, statements, peak = random.Random(seed), set(), [], 0
    for _ in range(60):
        target = choices.choice("abcdef")
        x, y, z = (choices.choice(sorted(live) or "a") for _ in range(3))
        forms = [(f"{target} = put({choices.randrange(9)})", 1)]
        if live:
            forms += [
                (f"{target} = {x} + {y}", 1),
                (f"{target} = {x} * 3 - ({y} ^ {z})", 3),
                (f"{target} = {x} - put(1)", 2),
                (f"{target} = {x} - m.max({y})", 1),
                (f"{target} = {x}[::-1] + 1", 1),
                (f"{x} += {y}", 0),
                (f"{x}[1:] = {y}[:-1] + 1", 1),
                (f"kept.append({x}[7] + 1)", 0),
                (f"del {x}", 0),
            ]
        statement, temporaries = choices.choice(forms)
        peak = max(peak, len(live) + temporaries)
        live |= {target} if statement.startswith(f"{target} = ") else set()
        live -= {x} if statement.startswith("del") else set()
        statements.append(statement)
    return "\n".join(statements), sorted(live), peak


@pytest.mark.parametrize("seed", range(12))
def test_random_programs(seed):
    program, live, peak = random_program(seed)
    gpu = room_for(peak)

    def run(module, put):
        names = {"m": module, "kept": [], "put": lambda n: put(np.arange(n, n + SIZE, dtype="i4"))}
        exec(program, names)
        return [names[name] for name in live] + names["kept"]

    for ours, expected in zip(run(xp, lambda a: xp.asarray(a, device=gpu)), run(np, np.asarray)):
        assert_same(ours, expected)


def test_a_failure_that_no_limit_foretold_spares_the_other_results(monkeypatch):
    gpu = xp.Domain().gpu
    pool, a = gpu.domain._runtime.pool, np.arange(2000.0)
    create = pool._create_pages

    def refuse_large(size):
        if size > 1 << 24:
            raise xp.OutOfMemoryError
        return create(size)

    x = xp.asarray(a, device=gpu)
    with monkeypatch.context() as patch:
        patch.setattr(pool, "_create_pages", refuse_large)
        before = x + 1
        huge = x[:, None] @ x[None, :]
        x[1:] = xp.cumulative_sum(x[:-1])
        corner, after = huge[:2, :2] * 2, xp.sum(x)
        assert float(after) == np.cumsum(a[:-1]).sum()
        with pytest.raises(xp.OutOfMemoryError):
            xp.evaluate(corner)
        assert_same(before, a + 1)
    assert_same(corner, 2 * np.outer(a[:2], a[:2]))
    assert_same(x[1:], np.cumsum(a[:-1]))


def test_a_result_that_was_only_named_keeps_its_values(gpu):
    u, v = (xp.asarray(np.full(1 << 22, x, np.float32), device=gpu) for x in (0, 3))
    for _ in range(12):
        flux = u + v
        slope = flux * 2
        u = slope - u - 5
        xp.evaluate(u)
    assert slope._tensor.storage.allocation is None
    v[:9] = u[:9] = -1
    assert (float(flux[0]), float(slope[0]), float(u[-1])) == (14, 28, 12)
